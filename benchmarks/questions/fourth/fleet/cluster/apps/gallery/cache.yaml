apiVersion: apps/v1
kind: Deployment
metadata:
  name: cache
  namespace: photos
spec:
  template:
    metadata:
      labels: {app: kv}
    spec:
      containers:
        - name: kv
          image: valkey/valkey:8
          ports:
            - name: resp
              containerPort: 6379
---
apiVersion: v1
kind: Service
metadata:
  name: cache
  namespace: photos
spec:
  selector: {app: kv}
  ports:
    - port: 6379
      targetPort: resp
