apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: pictures
  namespace: photos
spec:
  rules:
    - host: pictures.${CLUSTER_DOMAIN}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: gallery-web
                port:
                  name: web
