apiVersion: v1
kind: ConfigMap
metadata:
  name: cluster-settings
  namespace: flux-system
data:
  NFS_SERVER: 10.20.0.8
  BASE_DOMAIN: lab.example.net
  GALLERY_LB: 10.20.5.14
