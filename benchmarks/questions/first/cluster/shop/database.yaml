apiVersion: v1
kind: Service
metadata:
  name: orders-db
  namespace: shop
spec:
  clusterIP: None
  selector:
    app: orders-store
  ports:
    - name: sql
      port: 5432
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: orders-store
  namespace: shop
spec:
  serviceName: orders-db
  selector:
    matchLabels:
      app: orders-store
  template:
    metadata:
      labels:
        app: orders-store
    spec:
      containers:
        - name: main
          image: docker.io/library/postgres:15.6
          ports:
            - containerPort: 5432
