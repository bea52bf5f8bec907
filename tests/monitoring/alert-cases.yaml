# A sample a minute, in promtool's notation. Each alert is quiet at those times, and then fires once, with these labels.
# Any series that is not the one in `labels` resembles the fault and must not fire.
StepwellServiceDown:
  series:
    up{job="stepwell-planner", instance="a"}: 1x5 stale
    up{job="stepwell-gateway", instance="b"}: 1x5 0x20
    up{job="stepwell-gateway", instance="c"}: 1x26
    up{job="postgres", instance="d"}: 0x26
  quiet: [5m, 7m]
  fires: 20m
  labels: {job: stepwell-planner}
  summary: No replica of stepwell-planner answers.

StepwellNotReady:
  series:
    stepwell_check_passes{job="stepwell-planner", instance="a", check="database"}: 1x4 0x10
    stepwell_check_passes{job="stepwell-planner", instance="b", check="database"}: 1x15
    stepwell_check_passes{job="stepwell-planner", instance="a", check="queue"}: 1x7 0 0 1x5
  quiet: [6m]
  fires: 9m
  labels: {job: stepwell-planner, check: database}
  summary: A replica of stepwell-planner cannot use its database.

StepwellRestarting:
  series:
    process_start_time_seconds{job="stepwell-sandbox", instance="a"}: 1 1 2 2 3 3 4 4
    process_start_time_seconds{job="stepwell-planner", instance="b"}: 1 1 2x5
    process_start_time_seconds{job="postgres", instance="c"}: 1+1x7
  quiet: [5m]
  fires: 7m
  labels: {job: stepwell-sandbox}
  summary: A replica of stepwell-sandbox has restarted 3 times in 30 minutes.

StepwellApiErrors:
  series:
    stepwell_http_request_seconds_count{job="stepwell-gateway", route="/v1/runs", status="200"}: 0+50x30
    stepwell_http_request_seconds_count{job="stepwell-gateway", route="/v1/runs", status="503"}: 0+1x10 20+10x19
    stepwell_http_request_seconds_count{job="stepwell-planner", route="/readyz", status="503"}: 0+6x30
    stepwell_http_request_seconds_count{job="stepwell-approval", route="/decide", status="500"}: 0x19 1x10
  quiet: [10m]
  fires: 26m
  labels: {job: stepwell-gateway}
  summary: stepwell-gateway fails more than 5% of its requests.

StepwellQueueLag:
  series:
    stepwell_queue_lag_seconds{namespace="prod", instance="a"}: 0 0 60+60x10
    stepwell_queue_lag_seconds{namespace="prod", instance="b"}: 0 0 60+60x10
    stepwell_queue_lag_seconds{namespace="test", instance="c"}: 20x12
  quiet: [5m]
  fires: 8m
  labels: {namespace: prod}
  summary: A run has waited 7m 0s for a planner.

StepwellSandboxFull:
  series:
    stepwell_cells_in_flight{instance="a"}: 70x30
    stepwell_cells_in_flight{instance="b"}: 10x14 70x15
    stepwell_cells_capacity{instance="a"}: 64x30
    stepwell_cells_capacity{instance="b"}: 64x30
  quiet: [14m, 20m]
  fires: 26m
  labels: {}
  summary: Cells are waiting for room in the sandbox.

StepwellLeaseTakeovers:
  series:
    stepwell_lease_takeovers_total{instance="a"}: 0 0 500x29 501+1x20
  quiet: [10m, 17m, 30m]
  fires: 50m
  labels: {}
  summary: Planners keep losing their runs.

StepwellWebhooksLost:
  series:
    stepwell_webhook_deliveries_total{outcome="failed"}: 0+1x10
    stepwell_webhook_deliveries_total{outcome="abandoned"}: 0x8 1 1
  quiet: [8m]
  fires: 10m
  labels: {}
  summary: Webhooks were given up.

StepwellTracesLost:
  series:
    stepwell_spans_total{destination="langfuse", outcome="lost"}: 0+10x20
    stepwell_spans_total{destination="otlp", outcome="lost"}: 0 40x19
    stepwell_spans_total{destination="otlp", outcome="sent"}: 0+10x20
  quiet: [10m]
  fires: 20m
  labels: {destination: langfuse}
  summary: Traces are not reaching langfuse.

StepwellCallInDoubt:
  series:
    stepwell_calls_in_doubt{tenant="sales", agent="crm", instance="a"}: 1x10
    stepwell_calls_in_doubt{tenant="sales", agent="crm", instance="b"}: 1x10
    stepwell_calls_in_doubt{tenant="sales", agent="mail", instance="a"}: 1x3 stale
  quiet: [3m]
  fires: 6m
  labels: {tenant: sales, agent: crm}
  summary: sales/crm does not know whether a write happened.

StepwellKillSwitchOn:
  series:
    stepwell_stops{tenant="sales", kind="tool", instance="a"}: _x4 1x5
    stepwell_stops{tenant="sales", kind="tool", instance="b"}: _x4 1x5
  quiet: [2m]
  fires: 6m
  labels: {tenant: sales, kind: tool}
  summary: A kill switch of the kind tool is on in sales.

StepwellApprovalsWaiting:
  series:
    stepwell_approval_oldest_seconds{tenant="sales", agent="crm"}: 14100+60x10
    stepwell_approval_oldest_seconds{tenant="sales", agent="mail"}: 0+60x10
  quiet: [4m]
  fires: 10m
  labels: {tenant: sales, agent: crm}
  summary: sales/crm has waited 4h 5m 0s for a person.

StepwellRunsFailing:
  series:
    stepwell_runs_total{tenant="sales", agent="crm", outcome="done"}: 0+2x20
    stepwell_runs_total{tenant="sales", agent="crm", outcome="failed"}: 0+1x20
    stepwell_runs_total{tenant="sales", agent="busy", outcome="done"}: 0+20x20
    stepwell_runs_total{tenant="sales", agent="busy", outcome="failed"}: 0+2x20
    stepwell_runs_total{tenant="sales", agent="rare", outcome="failed"}: 0 1x19
  quiet: [8m]
  fires: 20m
  labels: {tenant: sales, agent: crm}
  summary: More than a quarter of the runs of sales/crm fail.

StepwellModelErrors:
  series:
    stepwell_model_seconds_count{model="openai:a", outcome="error"}: 0+3x15
    stepwell_model_seconds_count{model="openai:b", outcome="error"}: 0+3x15
    stepwell_model_seconds_count{model="openai:b", outcome="ok"}: 0+30x15
  quiet: [4m]
  fires: 15m
  labels: {model: "openai:a"}
  summary: More than a fifth of the requests to openai:a fail.

StepwellToolErrors:
  series:
    stepwell_tool_calls_total{tenant="sales", agent="crm", tool="pay"}: 0+4x15
    stepwell_tool_errors_total{tenant="sales", tool="pay", kind="unauthorized"}: 0+2x15
    stepwell_tool_calls_total{tenant="sales", agent="crm", tool="find"}: 0+4x15
    stepwell_tool_errors_total{tenant="sales", tool="find", kind="rejected"}: 0+4x15
  quiet: [4m]
  fires: 15m
  labels: {tenant: sales, tool: pay}
  summary: More than a quarter of the calls to pay in sales fail.

StepwellBudgetBlocks:
  series:
    # Its first block is its first sample.
    stepwell_budget_blocks_total{tenant="sales", agent="crm", instance="a"}: _x30 1x20
    process_start_time_seconds{job="stepwell-registry", instance="a"}: 0x50
    # An old block, from a process that Prometheus has only just begun to scrape.
    stepwell_budget_blocks_total{tenant="sales", agent="mail", instance="b"}: _x30 7x20
    process_start_time_seconds{job="stepwell-registry", instance="b"}: _x30 0x20
  quiet: [29m, 48m]
  fires: 32m
  labels: {tenant: sales, agent: crm}
  summary: A budget has stopped calls of sales/crm.

StepwellSpendSurge:
  series:
    stepwell_cost_usd_total{tenant="sales"}: 0x300 1+1x90
    stepwell_cost_usd_total{tenant="steady"}: 0+0.15x391
    stepwell_cost_usd_total{tenant="large"}: 0x29 5+5x361
  quiet: [300m]
  fires: 365m
  labels: {tenant: sales}
  summary: "sales has spent $60 in an hour: over half of what it did in the day before."

StepwellIngestionsStuck:
  series:
    stepwell_ingestions_waiting{instance="a"}: 40x100
    stepwell_ingestions_waiting{instance="b"}: 40x100
    stepwell_ingestions_total{tenant="sales", outcome="done"}: 0+1x40 40x60
  quiet: [40m, 80m]
  fires: 90m
  labels: {}
  summary: Files wait to be read, and none is finished.

StepwellSearchDegraded:
  series:
    stepwell_search_seconds_count{kind="degraded"}: 0+1x40
    stepwell_search_seconds_count{kind="whole"}: 0+20x20 400x20
  quiet: [20m]
  fires: 40m
  labels: {}
  summary: More than a quarter of the searches of documents lack their index or a model.

StepwellBrowserFull:
  series:
    # One full replica is passed over.
    stepwell_browser_pages{instance="a", kind="own"}: 32x40
    stepwell_browser_pages{instance="b", kind="own"}: 4x20 22x20
    stepwell_browser_pages{instance="b", kind="shared"}: 4x40
    stepwell_browser_capacity{instance="a"}: 32x40
    stepwell_browser_capacity{instance="b"}: 32x40
  quiet: [20m, 28m]
  fires: 35m
  labels: {}
  summary: The browsers have little or no room for another page.

StepwellPagesCrashing:
  series:
    stepwell_browser_pages_closed_total{cause="idle"}: 0+5x60
    stepwell_browser_pages_closed_total{cause="crashed"}: 0x10 1x30 2+1x20
  quiet: [30m, 40m]
  fires: 50m
  labels: {}
  summary: Pages keep crashing in the browser.
