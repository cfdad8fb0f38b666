apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-settings
  namespace: shop
data:
  DB_HOST: orders-db.shop.svc.cluster.local
  GATEWAY_ADDR: "10.40.2.15"
  CACHE_URL: redis://cache/1
  SEARCH_ENDPOINT: https://search.example.net/v2
  LOG_LEVEL: info
