apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: outbound
  namespace: shop
spec:
  podSelector: {}
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock:
            cidr: 10.40.0.0/22
        - ipBlock:
            cidr: 10.40.8.0/24
      ports:
        - protocol: TCP
          port: 30000
          endPort: 31000
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
      ports:
        - {protocol: UDP, port: 53}
