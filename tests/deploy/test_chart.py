"""What the chart renders."""

import json
import runpy
import shutil
import ssl
import subprocess
import sys
from base64 import b64decode
from urllib.parse import unquote, urlsplit

import pytest
import yaml

from stepwell_chassis.platform import PlatformFile
from stepwell_chassis.telemetry import metrics
from tests.deploy.chart import CHART, helm, needs_helm, render, selects
from tests.platform.certificates import Authority
from tests.servers import SERVICES, USUAL

pytestmark = needs_helm

KEDA = ("--api-versions", "keda.sh/v1alpha1")
EVERYTHING = """
demo: {enabled: true}
secrets: {existingSecret: own}
privateCA: {existingSecret: authority}
models: {existingSecret: model-keys, existingClaim: preloaded, offline: true, default: "openai:gpt-4o"}
tools: {existingSecret: tool-keys}
webhooks: {existingSecret: hook-keys}
documents: {existingSecret: embedding-keys}
tracing: {existingSecret: trace-keys, env: {OTEL_EXPORTER_OTLP_ENDPOINT: "http://collector:4318"}}
ingress: {enabled: true, host: stepwell.example.com}
services:
  planner: {autoscaling: {enabled: true}}
  gateway: {autoscaling: {enabled: true}}
  browser: {enabled: true, image: {tag: browser}}
  bridge: {enabled: true}
monitoring: {serviceMonitor: {enabled: true}, prometheusRule: {enabled: true}, dashboards: {enabled: true}}
"""
EXTERNAL = """
database: {existingSecret: stores, key: postgres}
redis: {existingSecret: stores, key: redis}
qdrant: {url: "https://qdrant.example.com:6333"}
secrets: {qdrantKey: {existingSecret: stores}}
"""


@pytest.fixture(scope="module")
def plain():
    return render()


@pytest.fixture(scope="module")
def full():
    return render(EVERYTHING)


@pytest.mark.parametrize("values", ["", EVERYTHING, EXTERNAL], ids=["plain", "everything", "external"])
def test_it_passes_helm_s_lint(values):
    done = helm("lint", "--strict", CHART, "--values", "-", values=values)
    assert done.returncode == 0, done.stdout


def test_the_schema_is_the_one_that_its_script_writes():
    assert (CHART / "values.schema.json").read_text("utf-8") == runpy.run_path(str(CHART / "schema.py"))["written"]()


def test_every_service_has_a_deployment_a_service_probes_and_a_budget(plain):
    assert set(plain.kind("Deployment")) == set(plain.kind("PodDisruptionBudget")) == set(USUAL)
    for name in USUAL:
        [container] = plain.containers(name)
        assert container["args"][:2] == ["service", name] and ("Service", f"stepwell-{name}") in plain.names()
        paths = [container[f"{probe}Probe"]["httpGet"]["path"] for probe in ("startup", "liveness", "readiness")]
        assert paths == ["/healthz", "/healthz", "/readyz"]


def test_every_pod_is_restricted_read_only_and_bounded(full):
    assert set(full.pods()) == {*SERVICES, "postgres", "redis", "qdrant", "migrate", "demo", "demo-publish", "test"}
    for name, pod in full.pods().items():
        spec, context = pod["spec"], pod["spec"]["securityContext"]
        assert context["runAsNonRoot"] and context["runAsUser"] > 0
        assert context["seccompProfile"] == {"type": "RuntimeDefault"}
        assert spec["automountServiceAccountToken"] is False and spec["enableServiceLinks"] is False
        for container in full.containers(name):
            assert container["securityContext"] == {
                "allowPrivilegeEscalation": False,
                "readOnlyRootFilesystem": True,
                "capabilities": {"drop": ["ALL"]},
            }
            assert container["resources"]["limits"]["memory"] and container["resources"]["requests"]["cpu"]


def test_a_cluster_that_chooses_users_itself_can_be_left_to():
    release = render(EXTERNAL + "podSecurityContext: {runAsUser: null, runAsGroup: null, fsGroup: null}")
    for pod in release.pods().values():
        context = pod["spec"]["securityContext"]
        assert context["runAsNonRoot"] and not {"runAsUser", "runAsGroup", "fsGroup"} & set(context)


def test_the_sandbox_has_no_credentials_and_no_egress(full):
    assert full.secrets("sandbox") == {("own", "sandbox-token")}
    settings = {"METRICS_PORT", "LOG_LEVEL", "SANDBOX_TOKEN", "CELLS", "JOBS"}
    assert set(full.env("sandbox")) == {f"STEPWELL_{name}" for name in settings}
    assert all("emptyDir" in each for each in full.pods()["sandbox"]["spec"]["volumes"])
    policy = full.kind("NetworkPolicy")["sandbox"]["spec"]
    assert "Egress" in policy["policyTypes"] and "egress" not in policy
    assert [name for name in full.pods() if ("sandbox", 8000) in full.reached_by(name)] == ["planner", "registry"]


def test_each_pod_reaches_what_it_calls_and_nothing_else(full):
    stores, demos = {("postgres", 5432), ("redis", 6379)}, {("demo", 8000), ("test", 8000)}
    screens = {("browser", 8000), ("bridge", 8000)}
    assert {name: reached for name in full.pods() if (reached := full.reached_by(name))} == {
        "gateway": stores | screens | {(name, 8000) for name in ("planner", "registry", "approval", "knowledge")},
        "planner": stores | demos | {("registry", 8000), ("sandbox", 8000)},
        "registry": stores | demos | screens | {("sandbox", 8000), ("knowledge", 8000)},
        "browser": demos,
        "approval": stores,
        "knowledge": stores | {("qdrant", 6333), ("qdrant", 6334)},
        "migrate": {("postgres", 5432)},
        "demo-publish": {("gateway", 8000)},
        "test": {("gateway", 8000), ("test", 8000)},
    }


def test_what_is_outside_is_opened_only_once_it_is_used(plain):
    def outside(release, name):
        rules = release.kind("NetworkPolicy")[name]["spec"]["egress"]
        return {each["port"] for rule in rules if "podSelector" not in str(rule) for each in rule["ports"]}

    assert [outside(plain, name) for name in ("gateway", "approval", "migrate")] == [{53}] * 3
    assert outside(plain, "planner") == outside(plain, "registry") == outside(plain, "knowledge") == {53, 443}
    used = render(EXTERNAL + "platform: {oidc: {corp: {issuer: 'https://id.example.com', audience: a, groups: {}}}}")
    assert outside(used, "gateway") >= {443, 5432, 6379} and outside(used, "migrate") == {53, 5432}
    assert [name for name in USUAL if name != "sandbox" and 6333 in outside(used, name)] == ["knowledge"]


def test_an_empty_list_of_scrapers_admits_none():
    for name, policy in render("networkPolicy: {metricsFrom: []}").kind("NetworkPolicy").items():
        assert "9464" not in str(policy), name


def test_each_of_the_operator_s_secrets_goes_only_where_it_is_used(full):
    def holders(*secret):
        return {name for name in full.pods() if secret in full.secrets(name)}

    assert holders("model-keys", None) == {"planner"}
    assert holders("tool-keys", None) == {"registry"}
    assert holders("hook-keys", None) == {"gateway"}
    assert holders("embedding-keys", None) == {"knowledge"}
    assert holders("own", "qdrant-key") == {"knowledge", "qdrant"}
    assert holders("trace-keys", None) == holders("own", "journal-key") == set(USUAL) - {"sandbox"}
    assert holders("own", "admin-token") == {"gateway", "test", "demo-publish"}
    assert holders("own", "browser-token") == {"gateway", "registry", "browser"}
    assert holders("own", "bridge-token") == {"gateway", "registry", "bridge"}
    assert holders("own", None) == set() and full.kind("Secret") == {}


def test_generated_secrets_are_random_kept_and_cannot_be_overwritten(plain):
    both = [*plain.kind("Secret").values(), *render().kind("Secret").values()]
    assert len({value for each in both for value in each["data"].values()}) == len(both) == 14
    for secret in both:
        assert secret["immutable"] and secret["metadata"]["annotations"] == {"helm.sh/resource-policy": "keep"}


@pytest.mark.parametrize(
    "name",
    ["adminToken", "journalKey", "serviceToken", "sandboxToken", "postgresPassword", "redisPassword", "qdrantKey"],
)
def test_any_one_secret_can_be_the_operator_s(name):
    release = render(f"secrets: {{{name}: {{existingSecret: mine, key: it}}}}")
    made = {(each["metadata"]["name"], *each["data"]) for each in release.kind("Secret").values()}
    assert len(made) == 6
    assert {secret for pod in release.pods() for secret in release.secrets(pod)} == made | {("mine", "it")}


def test_with_the_operator_s_secrets_every_render_is_the_same(full):
    assert render(EVERYTHING).objects == full.objects


def test_the_migration_is_no_hook_and_is_a_new_job_when_its_pod_changes(plain):
    job, other = (each.kind("Job")["migrate"] for each in (plain, render("image: {tag: next}")))
    assert "annotations" not in job["metadata"] and job["metadata"]["name"] != other["metadata"]["name"]
    assert plain.secrets("migrate") == {("stepwell-postgres-password", "postgres-password")}


def test_external_stores_replace_the_bundled_ones_and_are_verified():
    release = render(EXTERNAL + "privateCA: {existingConfigMap: authority, key: root.pem}")
    assert release.kind("StatefulSet") == release.kind("PersistentVolumeClaim") == {}
    for name in {*USUAL, "migrate"} - {"sandbox"}:
        env, [_, prepare] = release.env(name), release.containers(name)
        assert env["STEPWELL_DATABASE_URL"] == ("stores", "postgres") and "PGPASSWORD" not in env
        assert (env["PGSSLMODE"], env["PGSSLROOTCERT"]) == ("verify-full", f"{prepare['command'][-1]}/ca.pem")
        volumes = {each["name"]: each for each in release.pods()[name]["spec"]["volumes"]}
        assert volumes["private-ca"]["configMap"]["items"][0]["key"] == "root.pem"
        if name != "migrate":
            assert (env["STEPWELL_REDIS_URL"], env["SSL_CERT_FILE"]) == (("stores", "redis"), env["PGSSLROOTCERT"])
    assert render(EXTERNAL).env("gateway")["PGSSLROOTCERT"] == "/etc/ssl/certs/ca-certificates.crt"


def test_the_init_container_adds_the_private_authority_and_escapes_a_password(full, tmp_path):
    def prepare(private, password):
        (tmp_path / "public").write_text(Authority("public").pem)
        (tmp_path / "private").write_text(private)
        env = {"PUBLIC_CA": "public", "PRIVATE_CA": "private", "REDIS_HOST": "redis", "REDIS_PASSWORD": password}
        assert set(env) == {each["name"] for each in container["env"]}
        command = [sys.executable, *container["command"][1:-1], "."]
        return subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)

    [_, container] = full.containers("planner")
    assert prepare(Authority("private").pem, "p@ss/#%41").returncode == 0
    assert len(ssl.create_default_context(cafile=tmp_path / "ca.pem").get_ca_certs()) == 2
    assert unquote(urlsplit((tmp_path / "redis-url").read_text()).password) == "p@ss/#%41"
    [authority] = json.loads((tmp_path / "chromium" / "authorities.json").read_text())["CACertificates"]
    assert b64decode(authority, validate=True) == ssl.PEM_cert_to_DER_cert((tmp_path / "private").read_text())
    assert "holds no PEM certificate" in prepare("nonsense", "x").stderr
    assert "secrets.redisPassword" in prepare(Authority("private").pem, "").stderr


def test_the_knowledge_service_alone_can_have_the_large_image_and_is_told_its_limits():
    release = render("services: {knowledge: {image: {tag: large}, ingestions: 4, parseMegabytes: 1024}}")
    assert [name for name in release.pods() if release.containers(name)[0]["image"].endswith(":large")] == ["knowledge"]
    env = release.env("knowledge")
    assert (env["STEPWELL_INGESTIONS"], env["STEPWELL_PARSE_MEGABYTES"]) == ("4", "1024")
    assert env["STEPWELL_QDRANT_URL"] == "http://stepwell-qdrant.agents.svc:6333"


@pytest.mark.parametrize("name", ["browser", "bridge"])
def test_nothing_names_a_service_that_is_off_and_a_secret_needs_no_token_for_it(plain, name):
    values = f"secrets: {{existingSecret: own}}\nservices: {{{name}: {{autoscaling: {{enabled: true}}}}}}"
    for release in (plain, render(values)):
        assert name not in json.dumps(release.objects).lower()


@pytest.mark.parametrize("headless", ["browser", "bridge"])
def test_callers_find_each_pod_of_a_service_whose_replicas_differ(full, headless):
    service = full.objects[full.names().index(("Service", f"stepwell-{headless}"))]
    [port], [container, _] = service["spec"]["ports"], full.containers(headless)
    assert service["spec"]["clusterIP"] == "None" and port["port"] == container["ports"][0]["containerPort"]
    told = {name: url for name in SERVICES if (url := full.env(name).get(f"STEPWELL_{headless.upper()}_URL"))}
    assert told == dict.fromkeys(("gateway", "registry"), f"http://stepwell-{headless}.agents.svc:{port['port']}")


def test_only_the_browser_has_its_image(full):
    assert [name for name in full.pods() if full.containers(name)[0]["image"].endswith(":browser")] == ["browser"]


def test_the_browser_holds_only_its_token_and_reaches_only_public_sites(full):
    assert full.secrets("browser") == {("own", "browser-token"), ("authority", "ca.crt")}
    assert [full.env("browser")[f"STEPWELL_{name}"] for name in ("PAGES", "CHROMIUM_SANDBOX")] == ["32", "off"]
    [sites] = [rule for rule in full.kind("NetworkPolicy")["browser"]["spec"]["egress"] if "ipBlock" in str(rule)]
    assert [each["port"] for each in sites["ports"]] == [80, 443] and "169.254.0.0/16" in str(sites["to"])


def test_the_browser_gets_a_token_and_can_have_chromium_s_sandbox_under_a_profile_of_its_own():
    own = "enabled: true, image: {tag: b}, chromiumSandbox: true, seccompProfile: a.json"
    release = render(f"services: {{browser: {{{own}}}}}")
    assert release.secrets("browser") == {("stepwell-browser-token", "browser-token")}
    assert "browser-token" in release.kind("Secret") and release.env("browser")["STEPWELL_CHROMIUM_SANDBOX"] == "on"
    profiles = {name: pod["spec"]["securityContext"]["seccompProfile"] for name, pod in release.pods().items()}
    assert profiles.pop("browser") == {"type": "Localhost", "localhostProfile": "a.json"}
    assert all(each == {"type": "RuntimeDefault"} for each in profiles.values())


def test_the_bridge_holds_only_its_token_and_has_no_egress_but_to_the_endpoints_that_are_listed(full):
    assert full.secrets("bridge") == {("own", "bridge-token"), ("authority", "ca.crt")}
    closed = full.kind("NetworkPolicy")["bridge"]["spec"]
    assert "Egress" in closed["policyTypes"] and "egress" not in closed
    release = render(
        "services: {bridge: {enabled: true}}\nnetworkPolicy: {egress: {grounding: [{ports: [{port: 81}]}]}}"
    )
    assert release.secrets("bridge") == {("stepwell-bridge-token", "bridge-token")}
    assert "bridge-token" in release.kind("Secret")
    policies = release.kind("NetworkPolicy")
    assert {each["port"] for rule in policies.pop("bridge")["spec"]["egress"] for each in rule["ports"]} == {53, 81}
    assert "'port': 81," not in str(policies)


def test_qdrant_can_be_switched_off():
    assert "qdrant" not in json.dumps(render("qdrant: {enabled: false}").objects).lower()


def test_preloaded_models_are_mounted_where_they_are_loaded(full):
    for name in USUAL:
        mounted = {"name": "models", "mountPath": "/models", "readOnly": True} in full.containers(name)[0][
            "volumeMounts"
        ]
        assert (
            mounted == (full.env(name).get("HF_HUB_OFFLINE") == "1") == (name in ("planner", "registry", "knowledge"))
        )


def test_a_pod_can_download_a_model_unless_it_is_to_use_those_in_its_image(plain):
    assert {"name": "models", "mountPath": "/models"} in plain.containers("registry")[0]["volumeMounts"]
    assert "/models" not in str(render("models: {offline: true}").containers("registry")[0]["volumeMounts"])


def test_tracing_opens_no_way_out_of_the_cluster_by_itself(full):
    [rule] = [each for each in full.kind("NetworkPolicy")["approval"]["spec"]["egress"] if "4318" in str(each)]
    assert (rule["to"], "443" in str(full.kind("NetworkPolicy")["approval"])) == ([{"namespaceSelector": {}}], False)


def test_planners_scale_on_the_queue_where_keda_is_and_otherwise_on_the_processor(full):
    assert set(full.kind("HorizontalPodAutoscaler")) == {"planner", "gateway"} and not full.kind("ScaledObject")
    scaled = render(EVERYTHING, *KEDA)
    assert set(scaled.kind("HorizontalPodAutoscaler")) == {"gateway"}
    assert {name for name in USUAL if "replicas" not in scaled.kind("Deployment")[name]["spec"]} == {
        "planner",
        "gateway",
    }
    spec = scaled.kind("ScaledObject")["planner"]["spec"]
    assert ("Deployment", spec["scaleTargetRef"]["name"]) in scaled.names()
    read = [each["metadata"] for each in spec["triggers"] if each["type"] == "metrics-api"]
    assert {each["valueLocation"]: each["targetValue"] for each in read} == {
        f"stepwell_{metrics.QUEUE_DEPTH.name}": "20",
        f"stepwell_{metrics.RUNS_ACTIVE.name}": "700",
    }
    assert all(("Service", urlsplit(each["url"]).hostname.split(".")[0]) in scaled.names() for each in read)
    assert "'keda'" in str(scaled.kind("NetworkPolicy")["gateway"]) and "keda" not in str(full.kind("NetworkPolicy"))


def test_the_ingress_has_tls_streams_and_takes_the_largest_body():
    ingress = render("""
        ingress:
          enabled: true
          host: a.example.com
          annotations: {cert-manager.io/issuer: own, nginx.ingress.kubernetes.io/proxy-read-timeout: "90"}
        platform: {tenants: {big: {limits: {body_bytes: 50000000}}}}
    """).kind("Ingress")["gateway"]
    assert ingress["spec"]["tls"] == [{"hosts": ["a.example.com"], "secretName": "stepwell-tls"}]
    nginx = {name.rpartition("/proxy-")[2]: value for name, value in ingress["metadata"]["annotations"].items()}
    assert (nginx["buffering"], nginx["read-timeout"], nginx["body-size"]) == ("off", "90", "50000000")
    [path] = ingress["spec"]["rules"][0]["http"]["paths"]
    assert path["backend"]["service"] == {"name": "stepwell-gateway", "port": {"number": 8000}}


def test_every_service_is_scraped_and_no_load_balancer_shows_metrics():
    release = render("service: {type: LoadBalancer}\nmonitoring: {serviceMonitor: {enabled: true, labels: {a: b}}}")
    [monitor] = release.kind("ServiceMonitor").values()
    [endpoint], job = monitor["spec"]["endpoints"], monitor["spec"]["jobLabel"]
    services = [each for each in release.objects if each["kind"] == "Service"]
    scraped = [each for each in services if endpoint["port"] in [port["name"] for port in each["spec"]["ports"]]]
    assert all(selects(monitor["spec"]["selector"], each) and "type" not in each["spec"] for each in scraped)
    assert {each["metadata"]["labels"][job] for each in scraped} == {f"stepwell-{name}" for name in USUAL}
    assert monitor["metadata"]["labels"]["a"] == "b"


def test_alerts_are_bound_to_the_namespace_and_dashboards_arrive_whole(full):
    written = (CHART / "files" / "alerts.yaml").read_text("utf-8")
    [rules] = full.kind("PrometheusRule").values()
    assert rules["spec"] == yaml.safe_load(written.replace('namespace=~".*"', 'namespace="agents"'))
    assert rules["spec"] != yaml.safe_load(written)
    found = [each for each in full.kind("ConfigMap").values() if "grafana_dashboard" in each["metadata"]["labels"]]
    files = {
        f"stepwell-{file.name}": file.read_text("utf-8") for file in (CHART / "files" / "dashboards").glob("*.json")
    }
    assert len(files) >= 2 and {name: text for each in found for name, text in each["data"].items()} == files


def test_the_platform_file_loads_and_an_edit_restarts_no_pod(plain, tmp_path):
    release = render("platform: {limits: {body_bytes: 30000000}, tenants: {sales: {hosts: [crm.example.com]}}}")
    (tmp_path / "platform.yaml").write_text(release.kind("ConfigMap")["platform"]["data"]["platform.yaml"])
    platform = PlatformFile(tmp_path / "platform.yaml").current()
    assert set(platform.tenants) == {"sales", "helm-test"} and platform.limits.body_bytes == 30_000_000
    assert release.pods() == plain.pods() | {"vet": release.pods()["vet"]}


@pytest.mark.parametrize(("network", "sound"), [("fd00::/8", True), ("fd00::1/8", False)])
def test_a_hook_reads_the_platform_file_before_an_upgrade_does(network, sound):
    many = {f"tenant-{n}": {"hosts": [f"crm-{n}.example.com"]} for n in range(200)}
    release = render(yaml.safe_dump({"platform": {"tenants": many | {"z": {"networks": [network]}}}}))
    [container] = release.containers("vet")
    done = subprocess.run(
        [sys.executable, *container["command"][1:], *container["args"]], capture_output=True, text=True
    )
    assert (done.returncode == 0, "tenants.z.networks" in done.stderr) == (sound, not sound), done.stderr
    assert release.kind("Job")["vet"]["metadata"]["annotations"]["helm.sh/hook"] == "pre-upgrade"
    assert release.reached_by("vet") == release.secrets("vet") == set()


def test_planners_and_registries_get_time_for_the_longest_call():
    pods = render("platform: {tenants: {slow: {ceilings: {call_seconds: 900.5}}}}").pods()
    grace = {name: pods[name]["spec"]["terminationGracePeriodSeconds"] for name in ("planner", "registry", "gateway")}
    assert grace == {"planner": 936, "registry": 936, "gateway": 35}


def test_maintenance_leaves_only_the_stores():
    release = render(EVERYTHING + "maintenance: true", "--skip-tests")
    assert set(release.pods()) == {"postgres", "redis", "qdrant"} and not release.kind("HorizontalPodAutoscaler")


def test_releases_with_the_longest_names_share_no_object_and_no_pod():
    one, other = (render(EVERYTHING, release=f"{'a' * 50}.v{number}") for number in (1, 2))
    assert len({*one.names(), *other.names()}) == 2 * len(one.objects)
    assert max(len(name) for _, name in one.names()) <= 63 and not any("." in name for _, name in one.names())
    # A StatefulSet adds 11 characters to make a label.
    assert max(len(name) for kind, name in one.names() if kind == "StatefulSet") <= 52
    selectors = [{"matchLabels": each["spec"]["selector"]} for each in one.objects if each["kind"] == "Service"]
    assert not any(selects(selector, pod) for selector in selectors for pod in other.pods().values())


def test_a_new_service_needs_only_its_two_entries(tmp_path):
    chart = shutil.copytree(CHART, tmp_path / "charts" / "stepwell")
    (tmp_path / "proto").symlink_to(CHART.parents[1] / "proto")
    with (chart / "files" / "services.yaml").open("a") as services:
        services.write("library: {stores: [qdrant], secrets: [serviceToken]}\n")
    values = (chart / "values.yaml").read_text("utf-8")
    (chart / "values.yaml").write_text(values.replace("\n  planner:\n", "\n  library:\n    <<: *service\n  planner:\n"))
    subprocess.run([sys.executable, chart / "schema.py"], check=True)
    release = render(chart=chart)
    assert release.env("library")["STEPWELL_QDRANT_URL"] == "http://stepwell-qdrant.agents.svc:6333"
    assert release.reached_by("library") == {("qdrant", 6333), ("qdrant", 6334)}
    assert render(EXTERNAL, chart=chart).env("library")["STEPWELL_QDRANT_KEY"] == ("stores", "qdrant-key")


def test_personal_data_is_redacted_in_every_service_once_that_is_asked_for(plain):
    asked, setting = render("redactPii: true"), "STEPWELL_REDACT_PII"
    assert {(plain.env(name).get(setting), asked.env(name).get(setting)) for name in USUAL} == {(None, "true")}
