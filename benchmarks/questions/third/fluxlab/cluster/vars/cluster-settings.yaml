apiVersion: v1
kind: ConfigMap
metadata:
  name: cluster-settings
  namespace: flux-system
data:
  CLUSTER_DOMAIN: lab.example.org
  NFS_SERVER: 10.20.0.8
  MQTT_LB_IP: "10.20.5.21"
  POD_CIDR: 10.42.0.0/16
