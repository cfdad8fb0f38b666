apiVersion: v1
kind: Service
metadata:
  name: database
  namespace: blog
spec:
  selector: {app: mysql}
  ports:
    - port: 3306
---
apiVersion: v1
kind: ConfigMap
metadata: {name: ghost, namespace: blog}
data:
  database__connection__host: database
  url: https://blog.${CLUSTER_DOMAIN}
