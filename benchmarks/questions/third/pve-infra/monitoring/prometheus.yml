global:
  scrape_interval: 30s
scrape_configs:
  - job_name: node
    static_configs:
      - targets: ['10.8.10.31:9100', '10.8.20.5:9100']
  - job_name: printer
    static_configs:
      - targets: ['10.8.20.50:19100']
