# docs/kubernetes.md explains these. After adding a key, run schema.py, which writes values.schema.json.

image:
  # -- The image that deploy/Dockerfile builds, in a registry that the nodes can reach; documents need its target `knowledge`
  repository: stepwell
  # -- Its tag, which may end in @sha256:DIGEST; the chart's appVersion if empty
  tag: ""
  # -- For every image in the chart
  pullPolicy: IfNotPresent
# -- Secrets to pull images with, as in [{name: registry-login}]
imagePullSecrets: []
# -- Starts the name of every object; made from the release's name if empty
fullnameOverride: ""
# -- Of every service
logLevel: info
# -- Takes emails, phone numbers, cards and the like out of logs, traces and what is read of the audit trail
redactPii: false
# -- Removes the services and the migration and leaves the stores up, as a restore needs
maintenance: false

# -- The content of platform.yaml (docs/platform.md, docs/permits.md); an edit reaches running pods
platform: {}

models:
  # -- The model of a tenant that names no default, as in openai:gpt-4o
  default: ""
  # -- Secret with model keys, for the planner alone: each is a variable, and a file in /run/secrets/models
  existingSecret: ""
  # -- Volume claim with preloaded models, mounted read-only at /models
  existingClaim: ""
  # -- Use only preloaded models; otherwise each pod downloads its own, and those in the image are hidden
  offline: false
tools:
  # -- Secret with tool credentials, for the registry alone: each is a variable, and a file in /run/secrets/tools
  existingSecret: ""
webhooks:
  # -- Secret with signing secrets, Slack URLs and OIDC client secrets, for the gateway alone: each is a variable, and a file in /run/secrets/webhooks
  existingSecret: ""
documents:
  # -- Secret with keys such as STEPWELL_EMBEDDINGS_KEY, for the knowledge service alone: each is a variable, and a file in /run/secrets/documents
  existingSecret: ""
tracing:
  # -- OTEL_*, LANGFUSE_*, LANGSMITH_* and PHOENIX_* variables, for every service but the sandbox, the browser and the bridge
  env: {}
  # -- Secret with those of the variables that hold keys
  existingSecret: ""

secrets:
  # -- Secret that holds all of the keys below; if empty, those with no Secret of their own are generated
  existingSecret: ""
  adminToken:
    # -- Secret with the operator's token
    existingSecret: ""
    # -- Its key in that Secret
    key: admin-token
  journalKey:
    # -- Secret with the key that signs journals, which must never change
    existingSecret: ""
    # -- Its key in that Secret
    key: journal-key
  serviceToken:
    # -- Secret with the token that services show each other
    existingSecret: ""
    # -- Its key in that Secret
    key: service-token
  sandboxToken:
    # -- Secret with the token that planners show the sandbox
    existingSecret: ""
    # -- Its key in that Secret
    key: sandbox-token
  browserToken:
    # -- Secret with the token that gateways and registries show the browser, while that is on
    existingSecret: ""
    # -- Its key in that Secret
    key: browser-token
  bridgeToken:
    # -- Secret with the token that gateways and registries show the bridge, while that is on
    existingSecret: ""
    # -- Its key in that Secret
    key: bridge-token
  postgresPassword:
    # -- Secret with the password of the bundled Postgres
    existingSecret: ""
    # -- Its key in that Secret
    key: postgres-password
  redisPassword:
    # -- Secret with the password of the bundled Redis
    existingSecret: ""
    # -- Its key in that Secret
    key: redis-password
  qdrantKey:
    # -- Secret with the API key of Qdrant, bundled or external
    existingSecret: ""
    # -- Its key in that Secret
    key: qdrant-key

privateCA:
  # -- Secret with PEM authorities to trust beside the public ones, for stores, tools, sites, models, grounding endpoints and traces
  existingSecret: ""
  # -- ConfigMap with them, in place of a Secret
  existingConfigMap: ""
  # -- Their key in either
  key: ca.crt

services:
  gateway: &service
    # -- How many pods, unless autoscaling is on
    replicas: 1
    image:
      # -- Replaces image.repository for this service
      repository: ""
      # -- Replaces image.tag for this service
      tag: ""
    # -- Requests and limits of each pod
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 1Gi}
    autoscaling:
      # -- Scale on processor use; planners also on runs, where KEDA is installed
      enabled: false
      # -- The fewest pods
      minReplicas: 2
      # -- The most pods
      maxReplicas: 6
      # -- The processor use to aim at, in percent of the request
      targetCPUUtilizationPercentage: 70
    # -- Seconds to stop in; 0 allows what the service needs, which follows the tenants' call_seconds ceilings
    terminationGracePeriodSeconds: 0
    # -- More variables, as in a container's env
    extraEnv: []
    # -- More volumes, as in a pod
    extraVolumes: []
    # -- Where to mount them
    extraVolumeMounts: []
    # -- A container runtime such as gVisor, which suits the sandbox
    runtimeClassName: ""
    # -- Added to the top-level podAnnotations
    podAnnotations: {}
    # -- Replaces the top-level nodeSelector
    nodeSelector: {}
    # -- Replaces the top-level tolerations
    tolerations: []
    # -- Replaces the top-level affinity
    affinity: {}
  planner:
    <<: *service
    # -- How many runs a pod holds at once
    runs: 1000
  registry:
    <<: *service
  sandbox:
    <<: *service
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 5Gi}
    # -- How many cells a pod holds at once, each in a process
    cells: 64
    # -- How many workspace calls a pod runs at once. Its memory must hold that many at their limit, and its cells
    jobs: 4
  approval:
    <<: *service
    resources:
      requests: {cpu: 50m, memory: 128Mi}
      limits: {memory: 512Mi}
  knowledge:
    <<: *service
    resources:
      requests: {cpu: 100m, memory: 512Mi}
      limits: {memory: 5Gi}
    # -- How many files a pod reads at once, each in a process. Its memory must hold that many at their limit, and 1Gi more
    ingestions: 2
    # -- The memory in MiB past which such a process ends, and its file fails
    parseMegabytes: 2048
  browser:
    <<: *service
    # -- Let agents use web pages. It needs an image of the target `browser`
    enabled: false
    resources:
      requests: {cpu: 250m, memory: 1Gi}
      limits: {memory: 6Gi}
    # -- How many threads' pages a pod holds at once. Its memory must hold 128Mi for each, and 512Mi more
    pages: 32
    # -- Confine each page with Chromium's own sandbox, which needs user namespaces: set seccompProfile or runtimeClassName
    chromiumSandbox: false
    # -- A seccomp profile on the nodes, by its path in the kubelet's folder of them, in place of the runtime's default
    seccompProfile: ""
  bridge:
    <<: *service
    # -- Let agents work on the desktops of enrolled hosts
    enabled: false

keda:
  # -- Let KEDA scale the planners, where it is installed and their autoscaling is on
  enabled: true
  # -- Where KEDA runs, so that it may read the gateway's metrics
  namespace: keda
  # -- The queued runs for each planner to aim at
  queueDepth: 20

service:
  # -- The type of the gateway's Service, which speaks plain HTTP on port 8000
  type: ClusterIP
  # -- For that Service
  annotations: {}
console:
  # -- The addresses at which browsers open it, besides the Ingress's, localhost and bare IP addresses
  urls: []

ingress:
  # -- Expose the gateway through an Ingress
  enabled: false
  # -- Its class; the cluster's default if empty
  className: ""
  # -- The name that clients use
  host: ""
  # -- Added to those that make ingress-nginx stream
  annotations: {}
  tls:
    # -- Serve https
    enabled: true
    # -- Secret with the certificate; if empty, cert-manager's annotations or the controller must supply one
    existingSecret: ""

database:
  # -- Secret with the address of an external Postgres, which then replaces the bundled one
  existingSecret: ""
  # -- Its key in that Secret, which holds postgresql://USER:PASSWORD@HOST/NAME
  key: url
  bundled:
    image:
      # -- Any image with sh and Postgres's programs
      repository: postgres
      # -- Another major version cannot read the volume: back up and restore
      tag: 17.11-bookworm
    # -- Replaces the chart's own command
    command: []
    # -- Requests and limits of the pod
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 1Gi}
    # -- Whom it runs as; Postgres needs a user that the image knows
    podSecurityContext: {runAsUser: 65534, runAsGroup: 65534, fsGroup: 65534}
    persistence: &persistence
      # -- Keep the data on a volume, which outlasts an uninstall; without one, it goes with the pod
      enabled: true
      # -- The volume's size
      size: 8Gi
      # -- Its class; the cluster's default if empty
      storageClass: ""
      # -- A volume claim to use instead
      existingClaim: ""
redis:
  # -- Secret with the address of an external Redis, which then replaces the bundled one
  existingSecret: ""
  # -- Its key in that Secret, which holds rediss://:PASSWORD@HOST:6379/0
  key: url
  bundled:
    image:
      # -- Any image with redis-server
      repository: redis
      # -- Its tag
      tag: 7.4.11-bookworm
    # -- Replaces the chart's own command
    command: []
    # -- Requests and limits of the pod
    resources:
      requests: {cpu: 50m, memory: 64Mi}
      limits: {memory: 512Mi}
    # -- Whom it runs as
    podSecurityContext: {runAsUser: 65534, runAsGroup: 65534, fsGroup: 65534}
qdrant:
  # -- Keep the vectors of documents in Qdrant; otherwise each knowledge pod holds them in its memory
  enabled: true
  # -- The address of an external Qdrant, which then replaces the bundled one
  url: ""
  bundled:
    image:
      # -- Qdrant's image
      repository: qdrant/qdrant
      # -- Its tag, of the kind that needs no root
      tag: v1.19.0-unprivileged
    # -- Replaces the image's own command
    command: []
    # -- Requests and limits of the pod
    resources:
      requests: {cpu: 50m, memory: 128Mi}
      limits: {memory: 1Gi}
    # -- Whom it runs as
    podSecurityContext: {runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
    persistence: *persistence

networkPolicy:
  # -- Let each pod reach, and be reached by, only what it needs; the cluster's network plugin must enforce this
  enabled: true
  # -- The peers that may reach the gateway; anybody if empty
  gatewayFrom: []
  # -- The peers that may read metrics; nobody if empty
  metricsFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  egress:
    # -- Egress rules to the name servers, for every service that has any egress
    dns:
      - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    # -- Egress rules from the planner to models; by default https to public addresses
    models: &internet
      - ports: [{port: 443}]
        to: &public
          - ipBlock:
              cidr: 0.0.0.0/0
              except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
          - ipBlock: {cidr: "2000::/3"}
    # -- Egress rules from the registry to tools; the same by default
    tools: *internet
    # -- Egress rules from the knowledge service to documents' URLs, embeddings, the model hub and a vector store of yours; the same by default
    documents: *internet
    # -- Egress rules from the browser to sites, or to a tenant's proxy; by default http and https to public addresses
    sites:
      - ports: [{port: 80}, {port: 443}]
        to: *public
    # -- Egress rules from the bridge to detectors and vision endpoints, or to a tenant's proxy; with none it has no egress
    grounding: []
    # -- Egress rules from the gateway to issuers, while platform lists one; the same by default
    oidc: *internet
    # -- Egress rules from the gateway to webhooks, while platform lists one; the same by default
    webhooks: *internet
    # -- Egress rules to the collector of traces, while tracing is set; by default OTLP within the cluster
    tracing:
      - ports: [{port: 4317}, {port: 4318}]
        to: [{namespaceSelector: {}}]
    # -- Egress rules to an external Postgres
    database:
      - ports: [{port: 5432}]
    # -- Egress rules to an external Redis
    redis:
      - ports: [{port: 6378}, {port: 6379}, {port: 6380}, {port: 10000}]
    # -- Egress rules to an external Qdrant
    qdrant:
      - ports: [{port: 6333}, {port: 6334}]

monitoring:
  serviceMonitor:
    # -- Have the Prometheus Operator scrape every service
    enabled: false
    # -- Those that your Prometheus selects by
    labels: {}
    # -- Between scrapes
    interval: 30s
  prometheusRule:
    # -- Give the Prometheus Operator the alert rules
    enabled: false
    # -- Those that your Prometheus selects by
    labels: {}
  dashboards:
    # -- Make a ConfigMap of each Grafana dashboard
    enabled: false
    # -- Those that Grafana's sidecar selects by
    labels: {grafana_dashboard: "1"}
    # -- For those ConfigMaps, as to choose a folder
    annotations: {}

demo:
  # -- Run a CRM, a mail API and a stand-in for a model, and publish the agent `demo` in the tenant `demo`
  enabled: false
tests:
  # -- Offer `helm test`, which works in the tenant `helm-test`
  enabled: true

# -- For every pod
podLabels: {}
# -- For every pod
podAnnotations: {}
# -- Whom the pods of Stepwell's image run as
podSecurityContext: {runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001}
# -- For every pod
nodeSelector: {}
# -- For every pod
tolerations: []
# -- For every pod
affinity: {}
# -- For every pod
priorityClassName: ""
