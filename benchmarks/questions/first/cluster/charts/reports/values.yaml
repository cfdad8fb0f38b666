image: registry.example.com/reports:2.2
service:
  port: 8090
metrics:
  port: 9187
  path: /metrics
search:
  host: search.example.net
mail:
  host: mail.example.net
archive:
  server: 10.40.8.4
  path: /export/shop/invoices
