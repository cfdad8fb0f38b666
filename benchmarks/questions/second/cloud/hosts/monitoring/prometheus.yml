global:
  scrape_interval: 30s

scrape_configs:
  - job_name: nodes
    static_configs:
      - targets: ["10.80.10.20:9100", "10.80.10.201:9100"]
  - job_name: probes
    static_configs:
      - targets: ["10.80.10.201:9115"]
