apiVersion: v1
kind: ConfigMap
metadata:
  name: blog-settings
  namespace: blog
data:
  GATEWAY_ADDR: 10.41.0.1
  CACHE_HOST: cache
---
apiVersion: v1
kind: Service
metadata:
  name: cache
  namespace: blog
spec:
  selector: {app: blog}
  ports:
    - port: 11211
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: blog
  namespace: blog
spec:
  selector:
    matchLabels: {app: blog}
  template:
    metadata:
      labels: {app: blog}
    spec:
      containers:
        - name: memo
          image: memcached:1.6
        - name: site
          image: registry.example.com/blog:6
          env:
            - name: UPLINK
              valueFrom:
                configMapKeyRef:
                  name: blog-settings
                  key: GATEWAY_ADDR
