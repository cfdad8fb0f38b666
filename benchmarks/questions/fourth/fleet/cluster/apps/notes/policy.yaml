apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: egress
  namespace: notes
spec:
  egress:
    - to:
        - ipBlock:
            cidr: 10.20.0.0/24
        - ipBlock:
            cidr: 10.43.0.0/16
