# Prometheus loads this file as it is. The chart narrows each namespace matcher to its release's namespace.
groups:
  - name: stepwell-platform
    rules:
      - alert: StepwellServiceDown
        # A Deployment with no pods has no `up` at all, so this looks back for the jobs that there were.
        expr: |
          group by (namespace, job) (last_over_time(up{namespace=~".*", job=~"stepwell.*"}[1h]))
          unless on (namespace, job) up{namespace=~".*", job=~"stepwell.*"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No replica of {{ $labels.job }} answers."
          description: Read its last log lines, where a wrong setting is named. Accepted runs go on once it is back.

      - alert: StepwellNotReady
        expr: min by (namespace, job, check) (stepwell_check_passes{namespace=~".*"}) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "A replica of {{ $labels.job }} cannot use its {{ $labels.check }}."
          description: Search its log for "Not ready", which gives the cause and the next step.

      - alert: StepwellRestarting
        expr: max by (namespace, job) (changes(process_start_time_seconds{namespace=~".*", job=~"stepwell.*"}[30m])) >= 3
        labels: {severity: warning}
        annotations:
          summary: "A replica of {{ $labels.job }} has restarted {{ $value }} times in 30 minutes."
          description: If it ran out of memory, raise its limit or lower STEPWELL_RUNS or STEPWELL_CELLS. If not, read its last log.

      - alert: StepwellApiErrors
        expr: |
          sum by (namespace, job) (increase(stepwell_http_request_seconds_count{namespace=~".*", status=~"5..", route!~"/(healthz|readyz|metrics|ping)"}[10m])) >= 5
          and
          sum by (namespace, job) (increase(stepwell_http_request_seconds_count{namespace=~".*", status=~"5..", route!~"/(healthz|readyz|metrics|ping)"}[10m]))
          > 0.05 * sum by (namespace, job) (increase(stepwell_http_request_seconds_count{namespace=~".*", route!~"/(healthz|readyz|metrics|ping)"}[10m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} fails more than 5% of its requests."
          description: A 503 means that a store or a service is away, so look at readiness. For a 500, its log has the exception.

      - alert: StepwellQueueLag
        expr: max by (namespace) (stepwell_queue_lag_seconds{namespace=~".*"}) > 30
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A run has waited {{ $value | humanizeDuration }} for a planner."
          description: If the planners are ready and full, add replicas or raise STEPWELL_RUNS.

      - alert: StepwellSandboxFull
        expr: |
          sum by (namespace) (stepwell_cells_in_flight{namespace=~".*"})
          > sum by (namespace) (stepwell_cells_capacity{namespace=~".*"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Cells are waiting for room in the sandbox.
          description: Add sandbox replicas, or raise STEPWELL_CELLS and its memory. A slow tool keeps cells open, so look at those too.

      - alert: StepwellBrowserFull
        expr: |
          sum by (namespace) (stepwell_browser_pages{namespace=~".*"})
          >= 0.9 * sum by (namespace) (stepwell_browser_capacity{namespace=~".*"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The browsers have little or no room for another page.
          description: Once they are full, threads are refused a page. Add replicas, raise STEPWELL_PAGES and its memory, or lower agents' `idle_seconds`.

      - alert: StepwellPagesCrashing
        expr: sum by (namespace) (increase(stepwell_browser_pages_closed_total{namespace=~".*", cause="crashed"}[30m])) >= 3
        labels: {severity: warning}
        annotations:
          summary: Pages keep crashing in the browser.
          description: What was entered in them is lost. Chromium is most often out of memory, so raise its limit or lower STEPWELL_PAGES.

      - alert: StepwellLeaseTakeovers
        # One lost planner is one burst, however many runs it held. This needs a second.
        expr: sum by (namespace) (increase(stepwell_lease_takeovers_total{namespace=~".*"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Planners keep losing their runs.
          description: They are being killed or starved. Look at their restarts and CPU throttling, and at how fast Postgres answers.

      - alert: StepwellIngestionsStuck
        # A long queue that moves is no fault.
        expr: |
          max by (namespace) (stepwell_ingestions_waiting{namespace=~".*"}) > 0
          unless sum by (namespace) (increase(stepwell_ingestions_total{namespace=~".*"}[15m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Files wait to be read, and none is finished.
          description: Read the knowledge service's log. If it is busy with large files, add replicas or raise STEPWELL_INGESTIONS and its memory.

      - alert: StepwellSearchDegraded
        # The service stays ready without its index or its model, so nothing else reports them.
        expr: |
          sum by (namespace) (increase(stepwell_search_seconds_count{namespace=~".*", kind="degraded"}[10m])) >= 5
          and
          sum by (namespace) (increase(stepwell_search_seconds_count{namespace=~".*", kind="degraded"}[10m]))
          > 0.25 * sum by (namespace) (increase(stepwell_search_seconds_count{namespace=~".*"}[10m]))
        for: 5m
        labels: {severity: info}
        annotations:
          summary: More than a quarter of the searches of documents lack their index or a model.
          description: Keywords still find them. `stepwell knowledge search` prints the cause and the next step.

      - alert: StepwellWebhooksLost
        expr: sum by (namespace) (increase(stepwell_webhook_deliveries_total{namespace=~".*", outcome=~"abandoned|dropped"}[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Webhooks were given up.
          description: The gateway's log names the receiver. Mend it, and have it list runs and approvals for what it missed.

      - alert: StepwellTracesLost
        expr: sum by (namespace, destination) (increase(stepwell_spans_total{namespace=~".*", outcome="lost"}[10m])) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "Traces are not reaching {{ $labels.destination }}."
          description: Runs are unharmed. Search the log for "Traces are not reaching", and check that address and its key.

  - name: stepwell-agents
    rules:
      - alert: StepwellCallInDoubt
        expr: max by (namespace, tenant, agent) (stepwell_calls_in_doubt{namespace=~".*"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.tenant }}/{{ $labels.agent }} does not know whether a write happened."
          description: Find it with `stepwell approvals list`, look for its effect in the other system, and answer with `stepwell approvals resolve`.

      - alert: StepwellKillSwitchOn
        expr: max by (namespace, tenant, kind) (stepwell_stops{namespace=~".*"}) > 0
        labels: {severity: info}
        annotations:
          summary: "A kill switch of the kind {{ $labels.kind }} is on in {{ $labels.tenant }}."
          description: "`stepwell stops list` says who set it, and why. Once the cause is mended, end it with `stepwell stops lift`."

      - alert: StepwellApprovalsWaiting
        expr: max by (namespace, tenant, agent) (stepwell_approval_oldest_seconds{namespace=~".*"}) > 4 * 3600
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.tenant }}/{{ $labels.agent }} has waited {{ $value | humanizeDuration }} for a person."
          description: Tell the tenant's approvers. A request that reaches its deadline is denied.

      - alert: StepwellRunsFailing
        expr: |
          sum by (namespace, tenant, agent) (increase(stepwell_runs_total{namespace=~".*", outcome="failed"}[30m])) >= 5
          and
          sum by (namespace, tenant, agent) (increase(stepwell_runs_total{namespace=~".*", outcome="failed"}[30m]))
          > 0.25 * sum by (namespace, tenant, agent) (increase(stepwell_runs_total{namespace=~".*"}[30m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "More than a quarter of the runs of {{ $labels.tenant }}/{{ $labels.agent }} fail."
          description: Read one with `stepwell runs show RUN`. If it began with a new version, go back with `stepwell agents rollback`.

      - alert: StepwellModelErrors
        expr: |
          sum by (namespace, model) (increase(stepwell_model_seconds_count{namespace=~".*", outcome="error"}[10m])) >= 5
          and
          sum by (namespace, model) (increase(stepwell_model_seconds_count{namespace=~".*", outcome="error"}[10m]))
          > 0.2 * sum by (namespace, model) (increase(stepwell_model_seconds_count{namespace=~".*"}[10m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "More than a fifth of the requests to {{ $labels.model }} fail."
          description: Check the provider's status, key and quota. Runs that failed on it go on with `stepwell resume`.

      - alert: StepwellToolErrors
        # A rejected call is the model's own mistake, which it is told of and mends.
        expr: |
          sum by (namespace, tenant, tool) (increase(stepwell_tool_errors_total{namespace=~".*", kind!="rejected"}[15m])) >= 5
          and
          sum by (namespace, tenant, tool) (increase(stepwell_tool_errors_total{namespace=~".*", kind!="rejected"}[15m]))
          > 0.25 * sum by (namespace, tenant, tool) (increase(stepwell_tool_calls_total{namespace=~".*"}[15m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "More than a quarter of the calls to {{ $labels.tool }} in {{ $labels.tenant }} fail."
          description: The agents dashboard has the kind. For `unauthorized`, renew the credential; for the others, look at that system.

      - alert: StepwellBudgetBlocks
        # The first block is the counter's first sample, which increase() does not see.
        expr: |
          sum by (namespace, tenant, agent) (
            stepwell_budget_blocks_total{namespace=~".*"}
            unless stepwell_budget_blocks_total{namespace=~".*"} offset 15m
            unless on (instance) (
              process_start_time_seconds{namespace=~".*", job=~"stepwell.*"} < time() - 17 * 60
              unless process_start_time_seconds{namespace=~".*", job=~"stepwell.*"} offset 15m
            )
            or increase(stepwell_budget_blocks_total{namespace=~".*"}[15m])
          ) > 0
        labels: {severity: info}
        annotations:
          summary: "A budget has stopped calls of {{ $labels.tenant }}/{{ $labels.agent }}."
          description: Read the run with `stepwell runs show RUN`. Mend the loop that spent it, or raise the agent's budget.

      - alert: StepwellSpendSurge
        expr: |
          sum by (namespace, tenant) (increase(stepwell_cost_usd_total{namespace=~".*"}[1h])) > 10
          unless
          sum by (namespace, tenant) (increase(stepwell_cost_usd_total{namespace=~".*"}[1h]))
          < 0.5 * sum by (namespace, tenant) (increase(stepwell_cost_usd_total{namespace=~".*"}[1d] offset 1h))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.tenant }} has spent ${{ $value | printf \"%.0f\" }} in an hour: over half of what it did in the day before."
          description: The agents dashboard shows which agent. Stop it with `stepwell stops set agent NAME`, or give the tenant a `daily_budget`.
