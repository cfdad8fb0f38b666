apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
  namespace: shop
spec:
  selector:
    matchLabels: {app: till}
  template:
    metadata:
      labels: {app: till}
    spec:
      containers:
        - name: main
          image: registry.example.com/till:3.4.0
          args: ["--gateway=$(PAY_ADDR)", "--log=$(VERBOSITY)"]
          ports:
            - containerPort: 8443
          env:
            - name: PAY_ADDR
              valueFrom:
                configMapKeyRef:
                  name: shop-settings
                  key: GATEWAY_ADDR
            - name: PGHOST
              valueFrom:
                configMapKeyRef:
                  name: shop-settings
                  key: DB_HOST
            - name: VERBOSITY
              valueFrom:
                configMapKeyRef:
                  name: shop-settings
                  key: LOG_LEVEL
          volumeMounts:
            - {name: logs, mountPath: /logs}
      volumes:
        - name: logs
          hostPath:
            path: /var/log/shop/api
---
apiVersion: v1
kind: Service
metadata:
  name: checkout
  namespace: shop
spec:
  selector: {app: till}
  ports:
    - port: 443
      targetPort: 8443
