apiVersion: v1
kind: Service
metadata:
  name: database
  namespace: photos
spec:
  selector: {app: pg}
  ports:
  - port: 5432
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: dump-settings
  namespace: photos
data:
  dump_port: "5432"
  originals: /tank/share/photos
