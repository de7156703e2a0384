global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files:
  - alerts.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  # An alert's link to the evidence is built from this address, so use one that people can open.
  - job_name: stream-svm
    static_configs:
      - targets: ["127.0.0.1:9464"]
