apiVersion: v1
kind: Service
metadata:
  name: notes-api
  namespace: notes
spec:
  ports:
    - port: 80
      targetPort: 8085
---
apiVersion: v1
kind: Service
metadata:
  name: cache
  namespace: notes
spec:
  ports:
    - port: 11211
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: notes
  namespace: notes
spec:
  rules:
    - host: notes.${BASE_DOMAIN}
      http:
        paths:
          - path: /
            backend:
              service:
                name: notes-api
                port: {number: 80}
