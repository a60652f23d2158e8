# A whole configuration for a Prometheus on the traced host. Copy what you need into your own.
rule_files:
  - alerts.yml

scrape_configs:
  - job_name: seekscope
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:9853"]
