# Stepwell on one machine. Start it with `make up`, which writes the secrets to .env. See docs/compose.md.
name: stepwell

x-confined: &confined
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: {max-size: 10m, max-file: "3"}

x-often: &often
  interval: 5s
  timeout: 6s
  retries: 5
  start_period: 90s

# In bash, since starting Python every few seconds in each container would keep a laptop's fan on.
x-probe: &probe
  <<: *often
  test:
    - CMD
    - bash
    - -c
    - >-
      exec 3<>"/dev/tcp/$${PROBE_AT:-127.0.0.1/8000}"
      && printf 'GET %s HTTP/1.0\r\n\r\n' "$${PROBE_PATH:-/readyz}" >&3
      && read -r _ status _ <&3 && [ "$$status" = 200 ]

x-stepwell: &stepwell
  <<: *confined
  image: ${STACK_IMAGE:-localhost/${COMPOSE_PROJECT_NAME}:compose}
  # `migrate` builds or pulls it for all.
  pull_policy: never
  tmpfs: [/tmp, "/var/lib/stepwell:uid=10001,gid=10001,mode=0700"]
  # Requests get 25 s to finish.
  stop_grace_period: 30s

x-service: &service
  <<: *stepwell
  healthcheck: *probe
  networks: [default, stores]
  extra_hosts: ["host.docker.internal:host-gateway"]
  depends_on: &stores
    migrate: {condition: service_completed_successfully}
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

# 25 s, and the longest `call_seconds` that a draft may have by default. With no write in flight a stop is prompt.
x-grace-for-writes: &grace-for-writes ${STACK_GRACE:-330s}

# The folder, since a mounted file goes stale when an editor replaces it.
x-config: &config
  type: bind
  source: ./deploy/compose/config
  target: /etc/stepwell
  read_only: true
  bind: {create_host_path: false}

x-models: &models ${STACK_MODELS:-models}:/models

# A name with no value is passed on from the shell or .env, if it is set there.
x-every-service: &every-service {STEPWELL_METRICS_PORT: "9464", STEPWELL_LOG_LEVEL, STEPWELL_LOG_FORMAT, STEPWELL_REDACT_PII}

# Every address goes with its key, which would otherwise be sent to the vendor's own servers.
x-model-settings: &model-settings {
  MODEL_NAME, REASONING_EFFORT, LLM_AUTH_HEADER, OPENAI_API_KEY, OPENAI_BASE_URL, OPENAI_API_VERSION,
  AZURE_OPENAI_API_KEY, AZURE_OPENAI_ENDPOINT, ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL,
  GOOGLE_API_KEY, GEMINI_API_KEY, GOOGLE_GEMINI_BASE_URL, GROQ_API_KEY, GROQ_BASE_URL, GROQ_API_BASE,
  OPENROUTER_API_KEY, OPENROUTER_BASE_URL, MINIMAX_API_KEY, MINIMAX_BASE_URL, LITELLM_API_KEY, LITELLM_API_BASE,
  RITS_API_KEY, RITS_BASE_URL, VLLM_API_KEY, VLLM_BASE_URL, LLAMACPP_API_KEY, LLAMACPP_BASE_URL,
  OLLAMA_API_KEY, OLLAMA_BASE_URL, OLLAMA_HOST,
  WATSONX_API_KEY, WATSONX_APIKEY, WATSONX_URL, WATSONX_IAM_URL, WATSONX_PROJECT_ID, WATSONX_SPACE_ID,
  }

x-document-settings: &document-settings {
  STEPWELL_EMBEDDINGS, STEPWELL_EMBEDDINGS_URL, STEPWELL_EMBEDDINGS_MODEL, STEPWELL_EMBEDDINGS_KEY, STEPWELL_RERANKER,
  STEPWELL_VECTOR_STORE, STEPWELL_LAYOUT_MODELS, STEPWELL_INGESTIONS, STEPWELL_DOCUMENT_MEGABYTES,
  STEPWELL_PARSE_SECONDS, STEPWELL_PARSE_MEGABYTES,
  }

x-trace-settings: &trace-settings {
  OTEL_SDK_DISABLED, OTEL_TRACES_EXPORTER, OTEL_TRACES_SAMPLER, OTEL_TRACES_SAMPLER_ARG, OTEL_RESOURCE_ATTRIBUTES,
  OTEL_EXPORTER_OTLP_HEADERS, OTEL_EXPORTER_OTLP_PROTOCOL, OTEL_EXPORTER_OTLP_TRACES_ENDPOINT,
  OTEL_EXPORTER_OTLP_COMPRESSION, OTEL_EXPORTER_OTLP_TIMEOUT, OTEL_EXPORTER_OTLP_INSECURE, OTEL_PROPAGATORS,
  OTEL_EXPORTER_OTLP_CERTIFICATE, OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE, OTEL_EXPORTER_OTLP_CLIENT_KEY,
  OTEL_BSP_SCHEDULE_DELAY, OTEL_BSP_MAX_QUEUE_SIZE,
  OTEL_EXPORTER_OTLP_TRACES_HEADERS, OTEL_EXPORTER_OTLP_TRACES_PROTOCOL, OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT,
  LANGFUSE_PUBLIC_KEY, LANGFUSE_SECRET_KEY, LANGFUSE_BASE_URL, LANGFUSE_HOST, LANGFUSE_TRACING_ENABLED,
  LANGFUSE_TRACING_ENVIRONMENT, LANGFUSE_RELEASE,
  LANGSMITH_TRACING, LANGSMITH_TRACING_V2, LANGSMITH_API_KEY, LANGSMITH_ENDPOINT, LANGSMITH_PROJECT, LANGSMITH_WORKSPACE_ID,
  LANGCHAIN_TRACING, LANGCHAIN_TRACING_V2, LANGCHAIN_API_KEY, LANGCHAIN_ENDPOINT, LANGCHAIN_PROJECT, LANGCHAIN_WORKSPACE_ID,
  PHOENIX_COLLECTOR_ENDPOINT, PHOENIX_API_KEY, PHOENIX_CLIENT_HEADERS, PHOENIX_PROJECT_NAME,
  }

x-trusted-services: &trusted-services
  <<: [*every-service, *trace-settings]
  STEPWELL_DATABASE_URL: &database postgresql://stepwell:${STACK_POSTGRES_PASSWORD:?run `make up` to generate the secrets}@postgres/stepwell
  STEPWELL_REDIS_URL: redis://:${STACK_REDIS_PASSWORD:?run `make up` to generate the secrets}@redis:6379/0
  STEPWELL_JOURNAL_KEY: ${STACK_JOURNAL_KEY:?run `make up` to generate the secrets}
  STEPWELL_SERVICE_TOKEN: ${STACK_SERVICE_TOKEN:?run `make up` to generate the secrets}
  OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-${STACK_COLLECTOR_URL:-}}

x-browser-settings: &browser-settings
  # `make up` sets it with the profile. The name has an address for each replica.
  STEPWELL_BROWSER_URL: ${STACK_BROWSER_URL:-}
  STEPWELL_BROWSER_TOKEN: &browser-token ${STACK_BROWSER_TOKEN:?run `make up` to generate the secrets}

x-bridge-settings: &bridge-settings
  # As for the browser.
  STEPWELL_BRIDGE_URL: ${STACK_BRIDGE_URL:-}
  STEPWELL_BRIDGE_TOKEN: &bridge-token ${STACK_BRIDGE_TOKEN:?run `make up` to generate the secrets}

services:
  gateway:
    <<: *service
    command: [service, gateway, --host, 0.0.0.0]
    networks: [default, stores, browser, bridge]
    ports: ["${STACK_ADDRESS:-127.0.0.1}:${STACK_PORT:-8000}:8000"]
    volumes: [*config]
    env_file: [{path: deploy/compose/gateway.env, required: false}]
    environment:
      <<: [*trusted-services, *browser-settings, *bridge-settings]
      STEPWELL_PLATFORM: /etc/stepwell/platform.yaml
      STEPWELL_ADMIN_TOKEN: &admin-token ${STACK_ADMIN_TOKEN:?run `make up` to generate the secrets}
      STEPWELL_PLANNER_URL: http://planner.internal:8000
      STEPWELL_REGISTRY_URL: http://registry.internal:8000
      STEPWELL_APPROVAL_URL: http://approval:8000
      STEPWELL_KNOWLEDGE_URL: http://knowledge:8000
    depends_on:
      <<: *stores
      registry: {condition: service_started}
      approval: {condition: service_started}
      knowledge: {condition: service_started}

  planner:
    <<: *service
    # On that one network, so that the sandbox finds no port open.
    command: [service, planner, --host, planner.internal]
    networks:
      default: {aliases: [planner.internal]}
      stores:
      sandbox:
    stop_grace_period: *grace-for-writes
    volumes: [*config, *models]
    env_file: [{path: deploy/compose/planner.env, required: false}]
    environment:
      <<: [*trusted-services, *model-settings]
      PROBE_AT: planner.internal/8000
      STEPWELL_PLATFORM: /etc/stepwell/platform.yaml
      STEPWELL_REGISTRY_URL: http://registry.internal:8000
      STEPWELL_SANDBOX_URL: http://sandbox:8000
      STEPWELL_SANDBOX_TOKEN: &sandbox-token ${STACK_SANDBOX_TOKEN:?run `make up` to generate the secrets}
    depends_on:
      <<: *stores
      # Stopped before the registry is, so that its writes in flight get their results.
      registry: {condition: service_started, restart: true}
      sandbox: {condition: service_started}

  registry:
    <<: *service
    command: [service, registry, --host, registry.internal]
    networks:
      default: {aliases: [registry.internal]}
      stores:
      sandbox:
      browser:
      bridge:
    stop_grace_period: *grace-for-writes
    tmpfs: [/tmp]
    volumes: [*config, *models, "registry:/var/lib/stepwell"]
    env_file: [{path: deploy/compose/registry.env, required: false}]
    environment:
      <<: [*trusted-services, *browser-settings, *bridge-settings]
      PROBE_AT: registry.internal/8000
      STEPWELL_PLATFORM: /etc/stepwell/platform.yaml
      STEPWELL_KNOWLEDGE_URL: http://knowledge:8000
      STEPWELL_SANDBOX_URL: http://sandbox:8000
      STEPWELL_SANDBOX_TOKEN: *sandbox-token

  approval:
    <<: *service
    command: [service, approval, --host, 0.0.0.0]
    volumes: [*config]
    environment: *trusted-services

  # It does not wait for Qdrant: keywords answer meanwhile, and the index catches up.
  knowledge:
    <<: *service
    command: [service, knowledge, --host, 0.0.0.0]
    # Two parsers at their limit, and the service.
    mem_limit: ${STACK_KNOWLEDGE_MEMORY:-5g}
    volumes: [*config, *models]
    env_file: [{path: deploy/compose/knowledge.env, required: false}]
    environment:
      <<: [*trusted-services, *document-settings]
      STEPWELL_PLATFORM: /etc/stepwell/platform.yaml
      STEPWELL_QDRANT_URL: ${STEPWELL_QDRANT_URL:-${STACK_QDRANT_URL:-}}
      STEPWELL_QDRANT_KEY: ${STEPWELL_QDRANT_KEY:-${STACK_QDRANT_KEY:-}}

  sandbox:
    <<: *stepwell
    command: [service, sandbox, --host, 0.0.0.0]
    healthcheck: *probe
    networks: [sandbox]
    # A workspace's own scripts are run from there.
    tmpfs: ["/tmp:exec", "/var/lib/stepwell:uid=10001,gid=10001,mode=0700"]
    mem_limit: ${STACK_SANDBOX_MEMORY:-5g}
    pids_limit: 2048
    environment:
      <<: *every-service
      STEPWELL_SANDBOX_TOKEN: *sandbox-token
      STEPWELL_CELLS:
      STEPWELL_JOBS:

  browser:
    <<: *stepwell
    profiles: [browser]
    image: ${STACK_BROWSER_IMAGE:-localhost/${COMPOSE_PROJECT_NAME}:compose-browser}
    pull_policy: missing
    build: &build
      context: .
      dockerfile: deploy/Dockerfile
      target: browser
      args:
        BASE: ${STACK_BASE_IMAGE:-python:3.12-slim-bookworm}
    command: [service, browser, --host, 0.0.0.0]
    healthcheck: *probe
    deploy:
      replicas: ${STACK_BROWSERS:-1}
    networks:
      browser: {aliases: [browser.internal]}
      sites:
    extra_hosts: ["host.docker.internal:host-gateway"]
    mem_limit: ${STACK_BROWSER_MEMORY:-6g}
    # Threads count too.
    pids_limit: 8192
    environment:
      <<: *every-service
      STEPWELL_BROWSER_TOKEN: *browser-token
      STEPWELL_PAGES:
      # It needs user namespaces, which Docker's seccomp profile refuses.
      STEPWELL_CHROMIUM_SANDBOX: ${STACK_CHROMIUM_SANDBOX:-off}

  bridge:
    <<: *stepwell
    profiles: [bridge]
    command: [service, bridge, --host, 0.0.0.0]
    healthcheck: *probe
    deploy:
      replicas: ${STACK_BRIDGES:-1}
    networks:
      bridge: {aliases: [bridge.internal]}
      grounding:
    extra_hosts: ["host.docker.internal:host-gateway"]
    mem_limit: ${STACK_BRIDGE_MEMORY:-1g}
    environment:
      <<: *every-service
      STEPWELL_BRIDGE_TOKEN: *bridge-token

  migrate:
    <<: *stepwell
    pull_policy: missing
    build:
      <<: *build
      target: ${STACK_TARGET:-knowledge}
      args:
        BASE: ${STACK_BASE_IMAGE:-python:3.12-slim-bookworm}
        # These providers' packages are large, so they come only with a key.
        EXTRAS: ${STACK_EXTRAS:-}${ANTHROPIC_API_KEY:+,langchain}${GEMINI_API_KEY:+,langchain}${GOOGLE_API_KEY:+,langchain}${WATSONX_URL:+,langchain}
    command: [migrate]
    restart: "no"
    networks: [stores]
    environment:
      STEPWELL_DATABASE_URL: *database
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    <<: *confined
    image: ${STACK_POSTGRES_IMAGE:-postgres:17.11-bookworm}
    user: postgres
    networks: [stores]
    tmpfs: [/tmp, "/run/postgresql:mode=1777"]
    shm_size: 256m
    volumes: ["postgres:/var/lib/postgresql/data"]
    stop_grace_period: 60s
    environment:
      POSTGRES_USER: stepwell
      POSTGRES_PASSWORD: ${STACK_POSTGRES_PASSWORD:?run `make up` to generate the secrets}
    healthcheck:
      <<: *often
      # Over TCP, since the server that sets up a new database answers on the socket.
      test: [CMD, pg_isready, --quiet, --host, 127.0.0.1, --username, stepwell]

  redis:
    <<: *confined
    image: ${STACK_REDIS_IMAGE:-redis:7.4.11-bookworm}
    user: redis
    networks: [stores]
    # Postgres owns every run, so nothing is saved. The password is kept off the command line, which any user can read.
    tmpfs: [/tmp, /data]
    command:
      - sh
      - -c
      - printf 'save ""\nrequirepass %s\n' "$$REDISCLI_AUTH" >/tmp/redis.conf && exec redis-server /tmp/redis.conf
    environment:
      REDISCLI_AUTH: ${STACK_REDIS_PASSWORD:?run `make up` to generate the secrets}
    healthcheck:
      <<: *often
      test: [CMD-SHELL, "redis-cli ping | grep -qx PONG"]

  qdrant:
    <<: *confined
    image: ${STACK_QDRANT_IMAGE:-qdrant/qdrant:v1.19.0-unprivileged}
    # `make up` chooses it unless STACK_QDRANT is off.
    profiles: [qdrant]
    networks: [stores]
    volumes: ["qdrant:/qdrant/storage", "qdrant-snapshots:/qdrant/snapshots"]
    environment:
      PROBE_AT: 127.0.0.1/6333
      QDRANT_INIT_FILE_PATH: /tmp/initialized
      QDRANT__SERVICE__API_KEY: ${STACK_QDRANT_KEY:?run `make up` to generate the secrets}
      QDRANT__TELEMETRY_DISABLED: "true"
    healthcheck: *probe

  demo:
    <<: *stepwell
    profiles: [demo]
    entrypoint: [python, -m, stepwell.demo.server, --host, 0.0.0.0]
    networks: [default, sites]
    environment:
      PROBE_PATH: /healthz
    healthcheck: *probe

  demo-agent:
    <<: *stepwell
    profiles: [demo]
    restart: "no"
    entrypoint:
      - sh
      - -ec
      - |
        if [ -n "$$MODEL_NAME" ]; then
          echo "The demo uses your model, $$MODEL_NAME."; model=default
        else
          echo "MODEL_NAME is not set, so the demo uses a stand-in, which knows two tasks and is no model."; model=stand-in
        fi
        exec python -m stepwell.demo.check --gateway http://gateway:8000 --demo http://demo:8000 --tenant default \
          --model $$model --publish-only
    environment:
      MODEL_NAME:
      STEPWELL_TOKEN: *admin-token
    depends_on:
      gateway: {condition: service_healthy}
      registry: {condition: service_healthy}
      demo: {condition: service_healthy}

  prometheus:
    <<: *confined
    profiles: [monitoring]
    image: ${STACK_PROMETHEUS_IMAGE:-prom/prometheus:v3.13.1}
    user: nobody
    command:
      - --config.file=/etc/monitoring/prometheus.yml
      - --storage.tsdb.path=/prometheus
      # On that one network, so that the sandbox, the browser and the bridge cannot query it.
      - --web.listen-address=prometheus.internal:9090
      - --web.external-url=http://localhost:${STACK_PROMETHEUS_PORT:-9090}/
    networks:
      default: {aliases: [prometheus.internal]}
      sandbox:
      browser:
      bridge:
    # It has no login, so STACK_ADDRESS does not move it.
    ports: ["127.0.0.1:${STACK_PROMETHEUS_PORT:-9090}:9090"]
    volumes:
      - ./deploy/compose/monitoring:/etc/monitoring:ro
      - ./charts/stepwell/files:/etc/stepwell:ro
      - prometheus:/prometheus
    healthcheck:
      <<: *often
      interval: 10s
      test: [CMD, promtool, query, instant, "http://prometheus.internal:9090", "1"]

  grafana:
    <<: *confined
    profiles: [monitoring]
    image: ${STACK_GRAFANA_IMAGE:-grafana/grafana:12.3.3}
    ports: ["${STACK_ADDRESS:-127.0.0.1}:${STACK_GRAFANA_PORT:-3000}:3000"]
    volumes:
      - ./deploy/compose/monitoring/grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/compose/monitoring/grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./charts/stepwell/files:/etc/stepwell:ro
      - grafana:/var/lib/grafana
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${STACK_GRAFANA_PASSWORD:?run `make up` to generate the secrets}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/stepwell/dashboards/platform.json
      GF_LOG_MODE: console
      # Each of these would call Grafana Labs.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    healthcheck:
      <<: *often
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

  # Its image holds no program that could check its health.
  otel-collector:
    <<: *confined
    profiles: [monitoring]
    image: ${STACK_COLLECTOR_IMAGE:-otel/opentelemetry-collector:0.159.0}
    command: ["--config=/etc/stepwell/otel-collector.yaml"]
    volumes: [*config]

networks:
  default:
  stores:
    internal: true
  # The browser's way out. Its callers are on the next, where no port of theirs can come to be published.
  sites:
  browser:
    internal: true
  # The same two for the bridge.
  grounding:
  bridge:
    internal: true
  sandbox:
    internal: true
    driver_opts:
      # Otherwise the host has an address here, at which its own servers answer.
      com.docker.network.bridge.inhibit_ipv4: "true"

volumes:
  postgres:
  registry:
  models:
  qdrant:
  qdrant-snapshots:
  prometheus:
  grafana:
