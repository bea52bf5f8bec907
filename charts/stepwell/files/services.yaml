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
#   sealed    it has no egress, and so no use for the private CA
#   untrusted what it runs of others' making, for which it may hold no secret but its own token
#   headless  its callers choose among its pods themselves
#
# One whose values have `enabled: false` is left out, and so are its address and its token in its callers.
gateway:
  calls: [planner, registry, approval, knowledge, browser, bridge]
  stores: [database, redis]
  secrets: [adminToken, journalKey, serviceToken, browserToken, bridgeToken]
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
  calls: [sandbox, knowledge, browser, bridge]
  stores: [database, redis]
  secrets: [journalKey, serviceToken, sandboxToken, browserToken, bridgeToken]
  outside: [tools, tracing]
  platform: true
  models: true
  patient: true
sandbox:
  secrets: [sandboxToken]
  settings: [cells, jobs]
  sealed: true
  untrusted: code that models write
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
browser:
  secrets: [browserToken]
  outside: [sites]
  settings: [pages, chromiumSandbox]
  untrusted: the scripts of web pages
  headless: true
bridge:
  secrets: [bridgeToken]
  outside: [grounding]
  untrusted: a decoder on the pictures that hosts send
  headless: true
