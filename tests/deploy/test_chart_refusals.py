"""Values that cannot work fail before anything is installed, and the error has the fix."""

import pytest

from tests.deploy.chart import needs_helm, render, template

pytestmark = needs_helm


def planner(values):
    return f"services: {{planner: {{{values}}}}}"


def browser(values="", image="tag: b"):
    return f"services: {{browser: {{enabled: true, image: {{{image}}}, {values}}}}}"


def tenant(values):
    return f"platform: {{tenants: {{sales: {{{values}}}}}}}"


ISSUER = "{issuer: 'https://id.example.com', audience: a, groups: {}}"
FROM_SECRET = "{name: KEY, valueFrom: {secretKeyRef: {name: a, key: b}}}"
IMPOSSIBLE = [
    (browser(image=""), "make image TARGET=browser"),
    (browser("pages: 64"), "needs 8704Mi for its pages, which is over its memory limit"),
    (browser("chromiumSandbox: true"), "Set services.browser.seccompProfile"),
    (browser("seccompProfile: /etc/chromium.json"), "Write its path from there"),
    (browser(f"extraEnv: [{FROM_SECRET}]"), "runs the scripts of web pages, and must hold no secret"),
    (browser("extraEnv: [{name: STEPWELL_CHROMIUM_SANDBOX, value: 'on'}]"), "use the chart's value"),
    (browser() + "\nsecrets: {existingSecret: a, browserToken: {key: admin-token}}", "the browser must not hold"),
    (f"services: {{bridge: {{enabled: true, extraEnv: [{FROM_SECRET}]}}}}", "that hosts send, and must hold no secret"),
    (
        "services: {bridge: {enabled: true}}\nsecrets: {existingSecret: a, bridgeToken: {key: service-token}}",
        "the bridge must not hold",
    ),
    ("image: {repository: 'stepwell:1.0'}", "Put the tag in image.tag"),
    ("redis: {bundled: {image: {repository: 'redis:7'}}}", "Put the tag in redis.bundled.image.tag"),
    ("podLabels: {app.kubernetes.io/component: x}", "by which the chart finds its pods. Remove it"),
    (planner("autoscaling: {enabled: true, minReplicas: 9}"), "minReplicas is above maxReplicas. Lower"),
    (planner("autoscaling: {enabled: true}, resources: null"), "Set services.planner.resources.requests.cpu"),
    (planner("terminationGracePeriodSeconds: 5"), "Set it to 30 or more"),
    (planner("resources: {requests: {memory: 2Gi}}"), "more memory than its limit. Raise the limit"),
    (planner("resources: {limits: {cpu: 0.05}}"), "more cpu than its limit"),
    (planner("resources: {limits: {memory: 2GB}}"), "limits.memory cannot be 2GB. Write it as in 512Mi"),
    (planner("resources: {requests: {memory: 512m}}"), "requests.memory cannot be 512m. Write it as in 512Mi"),
    (planner("resources: {requests: {cpu: half}}"), "Write it as in 500m"),
    (planner("replicas: 40"), "set database.existingSecret"),
    (planner("extraEnv: [{name: STEPWELL_RUNS, value: '5'}]"), "use the chart's value"),
    (planner("extraEnv: [{name: STEPWELL_JOURNAL_KEY_FILE, value: /x}]"), "use the chart's value"),
    (planner("extraVolumes: [{name: x, hostPath: {path: /srv}}]"), "Use a persistentVolumeClaim"),
    (planner("extraVolumes: [{name: tmp, emptyDir: {}}]"), "is taken. Choose another"),
    (planner("extraVolumeMounts: [{name: x, mountPath: /x}]"), "Add it to extraVolumes"),
    (f"services: {{sandbox: {{extraEnv: [{FROM_SECRET}]}}}}", "put tool credentials in tools.existingSecret"),
    ("services: {sandbox: {extraVolumes: [{name: x, secret: {secretName: a}}]}}", "must hold no secret"),
    ("database: {bundled: {persistence: {size: 8GB}}}", "persistence.size cannot be 8GB"),
    ("database: {bundled: {persistence: {existingClaim: a, storageClass: b}}}", "Remove the one or the other"),
    ("database: {key: dsn}", "Set database.existingSecret"),
    ("redis: {existingSecret: a}\nsecrets: {redisPassword: {existingSecret: b}}", "put the password in the address"),
    ("qdrant: {url: 'qdrant:6333'}", "Write it as https://HOST:6333"),
    ("qdrant: {url: 'https://q:6333'}", "Set secrets.qdrantKey.existingSecret"),
    ("qdrant: {url: 'https://q:6333', enabled: false}", "Set qdrant.enabled to true"),
    ("qdrant: {url: 'https://q:8443'}", "allow it in networkPolicy.egress.qdrant"),
    ("services: {knowledge: {ingestions: 3}}", "may need 7168Mi, which is over its memory limit. Raise"),
    ("secrets: {existingSecret: a}\ndocuments: {existingSecret: a}", "Give it a Secret of its own"),
    ("secrets: {journalKey: {key: other}}", "Set secrets.journalKey.existingSecret"),
    ("secrets: {existingSecret: a, sandboxToken: {key: service-token}}", "Give it a key of its own"),
    ("secrets: {existingSecret: a}\ntools: {existingSecret: a}", "Give it a Secret of its own"),
    ("privateCA: {existingSecret: a, existingConfigMap: b}", "Put all the authorities in one"),
    ("tracing: {env: {LANGFUSE_SECRET_KEY: sk}}", "Move it to the Secret in tracing.existingSecret"),
    ("tracing: {env: {OTEL_SERVICE_NAME: a}}", "one name. Remove it"),
    ("ingress: {enabled: true}", "Set ingress.host, as in"),
    ("ingress: {enabled: true, host: 'https://a.example.com'}", "with no scheme"),
    ("ingress: {tls: {enabled: false, existingSecret: a}}", "Set ingress.tls.enabled to true"),
    ("monitoring: {serviceMonitor: {enabled: true}}\nnetworkPolicy: {metricsFrom: []}", "Name your Prometheus"),
    ("platform: {tenants: {helm-test: {}}}", "set tests.enabled to false"),
    (tenant("secrets: {KEY: {value: 'env://KEY'}}"), "Give it hosts or commands"),
    (tenant("hosts: ['https://crm.example.com']"), "Write it with no scheme or path"),
    (tenant("secrets: {KEY: {value: 'env://KEY', hosts: [a.example.com/v1]}}"), "the host a.example.com/v1. Write"),
    (tenant("secrets: {KEY: {value: spelled-out, hosts: [a.example.com]}}"), "Put the secret in tools.existingSecret"),
    (tenant("webhooks: {a: {url: 'https://a.example.com', secret: whsec_1}}"), "Put it in webhooks.existingSecret"),
    (tenant("webhooks: {a: {url: 'https://a.example.com', format: slack}}"), "Put it in webhooks.existingSecret"),
    (tenant("webhooks: {a: {url: 'https://a.example.com'}}"), "needs a secret to sign with"),
    ("database: {existingSecret: 'postgresql://a:b@c/d'}", "An existingSecret is no object's name. Create"),
    ("privateCA: {existingConfigMap: Company_CA}", "An existingConfigMap is no object's name"),
    *((f"image: {{tag: {tag}}}", "Put it in quotes") for tag in ("1.10", "1.0", "0123456", "1234e56")),
    ("database: {bundled: {image: {tag: 17.0}}}", "database.bundled.image.tag reads as a number"),
    *((tenant(f"hosts: ['{host}']"), f"the host {host}. Write") for host in ("crm:99999", "10.0.0", "10.0.0.256")),
    *(
        (tenant(f"networks: ['{net}']"), "as in 10.20.0.0/16")
        for net in ("10.20.0.5/16", "10.0.0.0/33", "lan", "::/129")
    ),
    (tenant("models: {a: [{name: 'openai:a', headers: {Authorization: Bearer x}}]}"), "write env://KEY"),
    ("tracing: {env: {OTEL_EXPORTER_OTLP_ENDPOINT: 'https://a:b@c'}}", "Move it to the Secret"),
    ("tracing: {env: {OTEL_EXPORTER_OTLP_ENDPOINT: 'collector:4318'}}", "Write it as http://HOST:PORT"),
    ("tracing: {env: {PHOENIX_COLLECTOR_ENDPOINT: 'http://phoenix:6006'}}", "port 6006, which the policies close"),
    ("tracing: {existingSecret: langfuse}", "allow it in networkPolicy.egress.tracing"),
    ("models: {existingSecret: a}\ntools: {existingSecret: a}", "serves another purpose. Give it a Secret"),
    ("database: {existingSecret: a}\nnetworkPolicy: {egress: {database: []}}", "egress.database is empty"),
    ("networkPolicy: {egress: {dns: []}}", "Give it a rule"),
    ("database: {bundled: {persistence: {size: '8'}}}", "persistence.size cannot be 8. Write"),
    (
        planner("extraVolumes: [{name: x, emptyDir: {}}], extraVolumeMounts: [{name: x, mountPath: /tmp/}]"),
        "another path",
    ),
    ("podLabels: {team: Data Platform}", "or use podAnnotations"),
    (f"platform: {{oidc: {{a: {ISSUER}, b: {ISSUER}}}}}", "Make the two entries one"),
]
MISSHAPEN = [
    (planner("replica: 2"), "replica"),
    (planner("replicas: -1"), "replicas"),
    ("services: {planer: {replicas: 2}}", "planer"),
    ("services: {planner: null}", "planner"),
    ("logLevel: loud", "warning"),
    ("podSecurityContext: {runAsUser: 0}", "runAsUser"),
    ("networkPolicy: {egress: {tools: [{too: []}]}}", "too"),
    ("tracing: {env: {OPENAI_BASE_URL: x}}", "OPENAI_BASE_URL"),
    (tenant("host: [crm.example.com]"), "host"),
]


@pytest.mark.parametrize(("values", "fix"), IMPOSSIBLE)
def test_an_impossible_value_is_refused_with_its_fix(values, fix):
    done = template(values)
    assert (done.returncode, done.stdout.strip()) == (1, "") and fix in done.stderr, done.stderr


@pytest.mark.parametrize(("values", "named"), MISSHAPEN)
def test_the_schema_names_a_misshapen_value(values, named):
    done = template(values)
    assert done.returncode == 1 and "schema" in done.stderr and named in done.stderr, done.stderr


def test_what_only_resembles_those_faults_renders():
    hosts = "hosts: ['[::1]:8080', '10.0.0.5:65535', '*.Example.com', crm]"
    networks = "networks: [0.0.0.0/0, 10.20.0.5, 172.16.0.0/12, 255.255.255.254/31, 'fd00::/8']"
    models = "models: {a: 'openai:a', b: {name: 'openai:b', headers: {X-Api-Key: 'env://KEY', X-Team: 7}}}"
    values = f"""{tenant(f"{hosts}, {networks}, {models}")}
enabled: true
tracing: {{existingSecret: langfuse}}
networkPolicy: {{egress: {{tracing: [{{ports: [{{port: 400, endPort: 500}}]}}]}}}}"""
    assert render(values, "--set", "image.tag=20261225").containers("gateway")[0]["image"] == "stepwell:20261225"
    assert render(tenant("models: ['openai:a']")).pods()


def test_all_faults_are_reported_at_once():
    said = template("ingress: {enabled: true}\ndatabase: {key: dsn}", release="1st").stderr
    assert "ingress.host" in said and "database.existingSecret" in said and "set fullnameOverride" in said


def test_a_cluster_without_the_prometheus_operator_is_told_so():
    values, cluster = "monitoring: {prometheusRule: {enabled: true}}", ["--api-versions", "apps/v1/Deployment"]
    assert "Install it first" in template(values, *cluster).stderr
    assert render(values, *cluster, "--api-versions", "monitoring.coreos.com/v1").kind("PrometheusRule")
