apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: invoicer-egress
spec:
  podSelector:
    matchLabels: {app: invoicer}
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector: {}
    - to:
        - ipBlock:
            cidr: 10.60.2.0/24
      ports:
        - port: 5432
    - to:
        - ipBlock:
            cidr: 10.60.20.0/24
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
      ports:
        - port: 443
