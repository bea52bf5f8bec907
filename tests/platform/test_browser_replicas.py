"""Two browsers behind two registries. These have a cluster of their own, which they leave as they found it."""

import socket
import subprocess
from contextlib import ExitStack, aclosing

import httpx2
import pytest

from stepwell_chassis.replicas import Replicas
from stepwell_protocol.errors import Unreached
from tests.browser.sites import CHECKOUT, Site
from tests.console.browser import needs_chromium
from tests.outside import cell
from tests.platform.conftest import Tenant
from tests.servers import STEPWELL, Cluster, eventually, is_alive, lacking

pytestmark = [
    pytest.mark.skipif(bool(lacking()), reason=lacking() or ""),
    pytest.mark.xdist_group("browser replicas"),
    needs_chromium,
]

PAGES = 3
BROWSERS = ("browser", "browser-2")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, brain):
    folder, replicas = tmp_path_factory.mktemp("browsers"), {"browser": 2, "registry": 2, "knowledge": 0}
    made = Cluster(folder, brain.env, replicas=replicas)
    made.bare["STEPWELL_PAGES"] = str(PAGES)
    with made:
        yield made


@pytest.fixture
def site():
    with Site() as made:
        made.pages |= {"/": CHECKOUT, "/script": lambda it: it.send("")}
        yield made


@pytest.fixture
def tenant(cluster, brain, bank, site):
    brain.forget()
    brain.always = _reply
    with ExitStack() as closing:
        made = Tenant(cluster, brain, bank, closing)
        made.permit(hosts=[site.host])
        made.publish(tools={"web": {"browser": {"start_url": site.url}}})
        yield made
    print(cluster.logs()[-6000:])
    for name, process in cluster.processes.items():
        if name in BROWSERS and (process.child.poll() is not None or pages(process)):
            process.kill()
        if process.child.poll() is not None:
            process.start()
    cluster.wait_until_ready()


def _reply(messages):
    """The task is the program, and whatever that does not answer is the answer."""
    _, is_task, code = (told := messages[-1]["content"]).partition("Run: ")
    return cell(code.partition(" Thanks.")[0]) if is_task else cell(f"final_answer({told!r})")


def do(tenant, code, **more):
    return tenant.run(f"Run: {code} Thanks.", **more)


def pages(process):
    lines = httpx2.get(f"{process.url}/metrics", trust_env=False).text.splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith("stepwell_browser_pages{"))


def holder(cluster):
    [found] = [cluster.processes[name] for name in BROWSERS if pages(cluster.processes[name])]
    return found


def test_threads_that_come_at_once_fill_both_replicas_and_find_their_pages_from_either_registry(tenant, cluster):
    threads = [f"thread-{n}" for n in range(2 * PAGES)]
    runs = [do(tenant, f"final_answer(web_type('Name', '{it}')['status'])", thread_id=it, wait=False) for it in threads]
    assert [tenant.until(run, "done")["answer"] for run in runs] == ["verified"] * len(threads)
    assert [pages(cluster.processes[name]) for name in BROWSERS] == [PAGES, PAGES]
    assert "raise STEPWELL_PAGES" in do(tenant, "web_look()")["answer"]
    for registry in (cluster.processes["registry"], cluster.processes["registry-2"]):
        registry.kill()
        for thread in threads:
            assert f'"Name" = "{thread}"' in do(tenant, "final_answer(web_look())", thread_id=thread)["answer"]
        registry.start()
        eventually(registry.is_ready)


def test_a_full_replica_is_passed_over(tenant, cluster):
    (late := cluster.processes["browser-2"]).kill()
    looks = [do(tenant, "final_answer(web_look())") for _ in range(PAGES)]
    late.start()
    eventually(late.is_ready)
    looks += [do(tenant, "final_answer(web_look())") for _ in range(PAGES)]
    assert all('button "Pay now"' in run["answer"] for run in looks) and pages(late) == PAGES


def test_a_click_whose_replica_is_killed_is_in_doubt_and_is_sent_once(tenant, cluster, site):
    site.pages |= {"/": "<form method=post action=/save><button>Save</button></form>", "/save": lambda _: site.hold()}
    run = do(tenant, "web_click('Save'); final_answer('On')", wait=False)
    site.holding.get(timeout=60)
    holder(cluster).kill()
    [asked] = tenant.until(run, "waiting")["approvals"]
    assert asked["kind"] == "in_doubt" and "the browser service was lost" in asked["reason"]
    tenant.decide(asked, "happened")
    assert tenant.until(run, "done")["answer"] == "On" and len(site.posts) == 1


def test_a_run_whose_replica_is_killed_while_it_is_parked_is_told_and_goes_on_in_the_other(tenant, cluster, site):
    run = do(tenant, "web_type('Name', 'Zoë'); web_click('Pay now')", thread_id="t")
    holder(cluster).kill()
    tenant.decide(run["approvals"][0])
    assert "The page is gone" in tenant.until(run, "done")["answer"] and site.posts == []
    assert 'button "Pay now"' in do(tenant, "web_open(); final_answer(web_look())", thread_id="t")["answer"]


def test_a_wrong_token_is_named_and_the_run_goes_on_once_that_is_mended(tenant, cluster, site):
    def restart(token):
        for each in map(cluster.processes.get, BROWSERS):
            each.kill()
            each.options["env"] = each.options["env"] | {"STEPWELL_BROWSER_TOKEN": token}
            each.start()
        cluster.wait_until_ready()

    restart("another-token-altogether")
    try:
        run = do(tenant, "final_answer(web_type('Name', 'Zoë')['status'])", wait=False)
        eventually(lambda: "Give both the same STEPWELL_BROWSER_TOKEN" in cluster.processes["planner"].log.read_text())
        assert site.requests == []
    finally:
        restart(cluster.env["STEPWELL_BROWSER_TOKEN"])
    assert tenant.until(run, "done")["answer"] == "verified"


def test_sigterm_lets_a_click_finish_and_leaves_no_process(tenant, cluster, site):
    site.pages["/"] = "<form method=post action=/save><button>Save</button></form>"
    site.pages["/save"] = lambda it: (site.hold(), it.send("Saved"))
    run = do(tenant, "final_answer(web_click('Save')['status'])", wait=False)
    site.holding.get(timeout=60)
    family = (leaving := holder(cluster)).family()
    assert any("chrom" in each.name() for each in family)
    leaving.child.terminate()

    def has_stopped_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", leaving.port))

    eventually(has_stopped_listening)
    site.let_go.set()
    assert tenant.until(run, "done")["answer"] == "verified" and leaving.child.wait(60) == 0
    eventually(lambda: not any(map(is_alive, family)), 10)


@pytest.mark.parametrize(
    ("service", "name"),
    [
        *(("browser", it) for it in ("DATABASE_URL", "REDIS_URL", "JOURNAL_KEY")),
        *(("browser", f"{it}_TOKEN") for it in ("SERVICE", "ADMIN", "SANDBOX")),
        ("sandbox", "BROWSER_TOKEN"),
    ],
)
def test_a_service_that_runs_others_code_refuses_every_secret_but_its_own(cluster, service, name):
    env = cluster.processes[service].options["env"] | {f"STEPWELL_{name}": (secret := cluster.env[f"STEPWELL_{name}"])}
    command = [*STEPWELL, "service", service, "--port", "0"]
    done = subprocess.run(command, env=env, cwd=cluster.folder, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2 and f"must not be given STEPWELL_{name}" in done.stderr and secret not in done.stderr


async def test_a_name_that_stops_resolving_keeps_its_replicas_and_another_service_s_address_is_passed_over(
    cluster, monkeypatch
):
    browser, other, look_up = cluster.processes["browser"], cluster.processes["approval"], socket.getaddrinfo
    names = {"browsers.test": "127.0.0.1"}

    def resolve(host, *rest):
        if (address := names.get(host, host)) != "127.0.0.1":
            raise socket.gaierror
        return look_up(address, *rest)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    urls, token = [f"http://browsers.test:{browser.port}", other.url], cluster.env["STEPWELL_BROWSER_TOKEN"]
    async with aclosing(Replicas("browser", urls, token)) as replicas:
        found = await replicas.holding("t")
        names.clear()
        assert await replicas.holding("t") is found
    async with aclosing(Replicas("browser", urls[:1], token)) as replicas:
        with pytest.raises(Unreached, match="has no address"):
            await replicas.holding("t")
