services:
  prometheus:
    image: prom/prometheus:v2.55.0
    ports:
      - "10.80.30.7:9090:9090"
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - /data/metrics/tsdb:/prometheus

  grafana:
    image: grafana/grafana:11.3.0
    ports:
      - "3000:3000"
    depends_on:
      - prometheus
    volumes:
      - ./datasources.yml:/etc/grafana/provisioning/datasources/main.yml:ro
      - /data/dashboards:/var/lib/grafana

  snapshots:
    image: restic/restic:0.17.3
    volumes:
      - "/data/metrics:/source:ro"
      - /data/metrics-cache:/cache
