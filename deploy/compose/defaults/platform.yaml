# What agents may reach, and who may sign in: see docs/permits.md and docs/platform.md.
# Edit the copy in deploy/compose/config. It applies with no restart.
tenants:
  # Where the operator's token acts unless it names another tenant.
  default:
    # Add your APIs, MCP servers and sites. One on this machine is host.docker.internal:PORT.
    hosts: ["demo:8000"]
    # Docker's own addresses lie in these. Only the names in `hosts` are reached there.
    networks: [172.16.0.0/12, 192.168.0.0/16, 10.0.0.0/8]
    # A draft that names none of these gets MODEL_NAME.
    models:
      stand-in: {name: "openai:stand-in", base_url: "http://demo:8000/v1"}
    # Their values go in deploy/compose/registry.env, as CRM_TOKEN=...
    # secrets:
    #   CRM_TOKEN: {hosts: [crm.example.com]}
