apiVersion: apps/v1
kind: Deployment
metadata:
  name: pdf
spec:
  selector:
    matchLabels: {app: pdf}
  template:
    metadata:
      labels: {app: pdf}
    spec:
      containers:
        - name: gotenberg
          image: gotenberg/gotenberg:8
          ports:
            - containerPort: 3000
---
apiVersion: v1
kind: Service
metadata:
  name: pdf
spec:
  selector: {app: pdf}
  ports:
    - port: 80
      targetPort: 3000
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: internal-tools
spec:
  rules:
    - host: tools.internal.example.com
      http:
        paths:
          - path: /render
            pathType: Prefix
            backend:
              service:
                name: pdf
                port: {number: 80}
