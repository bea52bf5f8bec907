global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [/etc/stepwell/alerts.yaml]

scrape_configs:
  - job_name: stepwell-gateway
    static_configs: [{targets: ["gateway:9464"]}]
  - job_name: stepwell-planner
    static_configs: [{targets: ["planner.internal:9464"]}]
  - job_name: stepwell-registry
    static_configs: [{targets: ["registry.internal:9464"]}]
  - job_name: stepwell-sandbox
    static_configs: [{targets: ["sandbox:9464"]}]
  - job_name: stepwell-approval
    static_configs: [{targets: ["approval:9464"]}]
  - job_name: stepwell-knowledge
    static_configs: [{targets: ["knowledge:9464"]}]
  # Every replica, and none without that profile.
  - job_name: stepwell-browser
    dns_sd_configs: [{names: [browser.internal], type: A, port: 9464, refresh_interval: 15s}]
  - job_name: stepwell-bridge
    dns_sd_configs: [{names: [bridge.internal], type: A, port: 9464, refresh_interval: 15s}]
