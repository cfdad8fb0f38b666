apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: egress, namespace: photos}
spec:
  podSelector: {}
  egress:
    - to:
        - ipBlock:
            cidr: 10.20.0.0/26
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
      ports:
        - port: 443
