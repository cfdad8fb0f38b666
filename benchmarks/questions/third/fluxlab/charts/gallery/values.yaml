image: registry.example.org/gallery:1.9
service:
  port: 8420
metrics:
  port: 9420
library:
  hostPath: /tank/share/photos
cache:
  url: redis://valkey.cache.svc/2
db:
  host: database.photos.svc.cluster.local
