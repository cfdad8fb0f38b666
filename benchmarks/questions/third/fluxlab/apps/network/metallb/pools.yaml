apiVersion: metallb.io/v1beta1
kind: IPAddressPool
metadata:
  name: services
spec:
  addresses:
    - 10.20.5.16/28
    - 10.20.5.64/28
