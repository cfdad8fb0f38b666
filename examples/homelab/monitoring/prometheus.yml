scrape_configs:
  - job_name: nodes
    static_configs:
      - targets: ["10.0.0.5:9100", "nas.lan:9100"]

  - job_name: ports
    metrics_path: /probe
    params:
      module: [tcp_connect]
    static_configs:
      - targets: ["db:5432", "redis:6379"]
