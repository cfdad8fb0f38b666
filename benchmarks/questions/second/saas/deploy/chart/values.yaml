image:
  repository: registry.example.com/invoicer/api
  tag: "2.3.0"
service:
  type: ClusterIP
  port: 8088
metrics:
  port: 9464
ingress:
  host: app.example.com
database:
  host: 10.60.2.15
  name: invoicer
