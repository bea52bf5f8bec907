"""Documents on a server."""

import json
import os
import subprocess
from importlib.util import find_spec

import pytest

from stepwell import Client
from stepwell_protocol.errors import Forbidden
from tests.knowledge.documents import pdf
from tests.knowledge.meanings import Meanings
from tests.outside import cell
from tests.platform.conftest import ok, refused
from tests.platform.sites import Site
from tests.servers import STEPWELL, Cluster, eventually, lacking

pytestmark = pytest.mark.skipif(not find_spec("docling"), reason="needs the knowledge extra")

ROOT = "/v1/knowledge"
ASKED = {"agent": "bank", "query": "laptop"}


def put(client, path, content, **query):
    return client.put(f"{ROOT}/documents/{path}", content=content, params={"agent": "bank", "wait": True} | query)


def found(client, query="plan", **body):
    hits = ok(client.post(f"{ROOT}/search", json={"agent": "bank", "query": query} | body))["items"]
    return sorted(each["filename"] for each in hits)


def listed(client, path="", **query):
    return [each["path"] for each in ok(client.get(ROOT + path, params={"agent": "bank"} | query))["items"]]


def test_no_search_or_run_gets_another_tenant_s_thread_s_or_role_s_chunk(tenant):
    tenant.publish()
    ann, bob, stranger = tenant.user, tenant.member("user", "bob"), tenant.member("admin", "user", f"{tenant.name}-2")
    ok(stranger.put("/v1/agents/bank/draft", json={}))
    ok(put(stranger, "theirs.txt", "A plan.", draft=True))
    ok(put(stranger, "their-thread.txt", "A plan.", draft=True, thread_id="t"))
    ok(put(tenant.builder, "open.txt", "A plan."))
    ok(put(tenant.builder, "board.txt", "A plan.", roles="approver"))
    assert ok(put(tenant.builder, "board.txt", "The new plan."))["document"]["roles"] == ["approver"]
    job = ok(put(ann, "ann.txt", "A plan.", thread_id="t"))
    refused(put(ann, "open.txt", "Mine now."), 403)
    refused(put(bob, "ann.txt", "Mine now.", thread_id="t"), 409)
    refused(ann.delete(f"{ROOT}/documents/open.txt?agent=bank"), 403)
    refused(bob.delete(f"{ROOT}/documents/ann.txt?agent=bank&thread_id=t"), 404)
    refused(bob.get(f"{ROOT}/ingestions/{job['id']}?agent=bank&thread_id=t"), 404)

    assert found(ann, thread_id="t") == listed(ann, thread_id="t") == ["ann.txt", "open.txt"]
    assert found(bob, thread_id="t") == listed(bob, thread_id="t") == found(tenant.builder) == ["open.txt"]
    assert found(tenant.approver) == found(tenant.admin) == listed(tenant.builder) == ["board.txt", "open.txt"]
    assert found(stranger, draft=True, thread_id="t") == ["their-thread.txt", "theirs.txt"]
    assert (listed(ann, "/ingestions", thread_id="t"), listed(bob, "/ingestions", thread_id="t")) == (["ann.txt"], [])
    tenant.model.always = cell(
        "final_answer(sorted(it['filename'] for it in knowledge_search('plan') + knowledge_list()))"
    )
    assert tenant.run(thread_id="t")["answer"] == ["ann.txt", "ann.txt", "open.txt", "open.txt"]
    assert tenant.run()["answer"] == ["open.txt"] * 2 and "board" not in str(tenant.model.prompts)
    ok(put(tenant.builder, "board.txt", "The new plan.", roles=""))
    assert found(bob) == ["board.txt", "open.txt"]


def test_an_answer_has_its_page_and_a_thread_s_documents_go_with_it(tenant, server):
    tenant.publish()
    for thread in ("ran", "unused"):
        ok(put(tenant.user, "a/Zebra.pdf", pdf(["Hello.", "The Zebra plan."]), thread_id=thread))
    tenant.model.says(cell("hits = knowledge_search('plan')"), "It is there [Zebra.pdf, page 2].")
    [source] = tenant.run(thread_id="ran")["sources"]
    assert (source["filename"], source["page"], source["text"]) == ("Zebra.pdf", 2, "The Zebra plan.")
    ok(tenant.user.delete("/v1/threads/ran"))
    assert (found(tenant.user, thread_id="ran"), found(tenant.user, thread_id="unused")) == ([], ["Zebra.pdf"])
    ok(tenant.user.delete("/v1/users/user"))
    for table in ("documents", "shelves", "ingestions", "runs", "changes"):
        assert "Zebra" not in str(server.sql(f"SELECT * FROM {table} WHERE tenant_id = '{tenant.name}'")), table
    assert server.sql("SELECT id FROM chunks WHERE text LIKE '%Zebra%'") == []


def test_a_url_and_each_redirect_must_be_on_a_permitted_host(tenant):
    with Site() as site, Site() as other:
        tenant.publish()
        tenant.permit(hosts=[site.host])
        site.replies, site.redirects = {"/plan.txt": "A plan."}, {"/away": f"{other.url}/plan.txt"}

        def add(client, url, **more):
            return client.post(f"{ROOT}/urls?wait=true", json={"agent": "bank", "url": url} | more)

        assert "is not permitted" in refused(add(tenant.builder, f"{other.url}/plan.txt"), 422)
        assert f"{other.host} is not permitted" in ok(add(tenant.builder, f"{site.url}/away"))["error"]
        refused(add(tenant.user, f"{site.url}/plan.txt", thread_id="t"), 403)
        assert ok(add(tenant.builder, f"{site.url}/plan.txt"))["status"] == "done"
        assert (other.seen, found(tenant.user)) == ([], ["plan.txt"])


def test_the_client_and_the_cli_do_the_same_as_on_one_machine(tenant, server, tmp_path, monkeypatch):
    tenant.publish()
    tenant.permit(limits={"body_bytes": 5000})
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "docs").mkdir()
    for name, text in {"a #1?.md": "A plan.", "big.txt": "x" * 6000, "empty.txt": ""}.items():
        (folder / name).write_text(text)
    token = server.key(tenant.name, "ann", "builder")
    env = os.environ | {"STEPWELL_URL": server.url, "STEPWELL_TOKEN": token}
    done = subprocess.run([*STEPWELL, "knowledge", "add", "docs", "--json"], env=env, capture_output=True, text=True)
    assert [each["status"] for each in json.loads(done.stdout)] == ["done", "failed", "failed"]
    assert done.returncode == 2 and "docs/big.txt: The body is over" in done.stderr and "docs/empty.txt" in done.stderr
    with Client(server.url, token) as client, Client(server.url, server.key(tenant.name, "bob", "user")) as user:
        assert [each.status for each in client.knowledge.ingest(folder / "a #1?.md", password="pä ss")] == ["skipped"]
        with pytest.raises(Forbidden):
            user.knowledge.ingest("docs")
        [document] = user.knowledge.list_documents()
        assert [hit.document_id for hit in user.knowledge.search("plans")] == [document.id]
        assert client.knowledge.delete("docs/a #1?.md") == document and user.knowledge.search("plan") == []
    kinds = [each["kind"] for each in ok(tenant.admin.get("/v1/audit"))["items"]]
    assert (kinds.count("document.given"), kinds.count("document.deleted")) == (2, 1)
    assert "is a form" in refused(tenant.builder.put(f"{ROOT}/documents/a?agent=bank", files={"file": b"x"}), 422)


@pytest.mark.slow
@pytest.mark.skipif(bool(lacking()), reason=lacking() or "")
def test_a_cluster_finishes_a_job_whose_replica_was_killed_or_drained_and_embeds_late(tmp_path, brain):
    with Meanings() as meanings, Cluster(tmp_path, brain.env | meanings.env) as cluster, cluster.http() as http:
        service = cluster.processes["knowledge"]
        ok(http.put("/v1/agents/bank/draft", json={}))
        ok(http.post("/v1/agents/bank/publish"))
        for name, end in (("killed.txt", service.kill), ("drained.txt", service.drain)):
            meanings.faults = ["hold"]
            job = ok(put(http, name, "A laptop.", wait=False))
            meanings.holding.get(timeout=60)
            end()
            assert "knowledge service is not answering" in refused(http.post(f"{ROOT}/search", json=ASKED), 503)
            service.start()
            assert ok(http.get(f"{ROOT}/ingestions/{job['id']}?agent=bank&wait=true"))["status"] == "done"
        meanings.faults = [401]
        ok(put(http, "late.txt", "A notebook."))
        eventually(lambda: found(http, "computer") == ["drained.txt", "killed.txt", "late.txt"])
