apiVersion: 1
datasources:
  - name: Metrics
    type: prometheus
    url: http://prometheus:9090
    isDefault: true
