apiVersion: v1
kind: ConfigMap
metadata:
  name: endpoints
data:
  renderer-url: http://pdf.default.svc.cluster.local
  export-format: pdf
  status-url: https://status.example.com
