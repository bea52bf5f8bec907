# What each service is given and may reach. A new service needs an entry here, and one under `services` in values.yaml.
#
#   calls     the services that it calls; each one's address is STEPWELL_<NAME>_URL
#   stores    of database, redis and qdrant
#   secrets   of those under `secrets` in values.yaml; each is STEPWELL_<NAME>
#   outside   what it talks to beyond the release; each names egress rules, and a value with an existingSecret
#   settings  those of its values that it is given as STEPWELL_<NAME>
#   platform  it reads platform.yaml
#   console   browsers reach it
#   models    it loads models from /models
#   patient   it waits for calls in flight before it stops
#   sealed    it runs code that models write: no secret of the operator's, and no egress
gateway:
  calls: [planner, registry, approval, knowledge]
  stores: [database, redis]
  secrets: [adminToken, journalKey, serviceToken]
  outside: [oidc, webhooks, tracing]
  console: true
  platform: true
planner:
  calls: [registry, sandbox]
  stores: [database, redis]
  secrets: [journalKey, serviceToken, sandboxToken]
  outside: [models, tracing]
  settings: [runs]
  platform: true
  models: true
  patient: true
registry:
  calls: [sandbox, knowledge]
  stores: [database, redis]
  secrets: [journalKey, serviceToken, sandboxToken]
  outside: [tools, tracing]
  platform: true
  models: true
  patient: true
sandbox:
  secrets: [sandboxToken]
  settings: [cells, jobs]
  sealed: true
approval:
  stores: [database, redis]
  secrets: [journalKey, serviceToken]
  outside: [tracing]
knowledge:
  stores: [database, redis, qdrant]
  secrets: [journalKey, serviceToken]
  outside: [documents, tracing]
  settings: [ingestions, parseMegabytes]
  platform: true
  models: true
