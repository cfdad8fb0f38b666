apiVersion: metallb.io/v1beta1
kind: IPAddressPool
metadata:
  name: lan
spec:
  addresses:
    - 10.20.5.0/28
    - 10.20.5.32/28
