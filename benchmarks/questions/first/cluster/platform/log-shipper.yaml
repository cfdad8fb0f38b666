apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: log-shipper
  namespace: platform
spec:
  selector:
    matchLabels: {app: shipper}
  template:
    metadata:
      labels: {app: shipper}
    spec:
      containers:
        - name: main
          image: registry.example.com/shipper:3.0
          volumeMounts:
            - {name: node-logs, mountPath: /in}
            - {name: offsets, mountPath: /state}
      volumes:
        - name: node-logs
          hostPath:
            path: /var/log
        - name: offsets
          hostPath:
            path: /var/lib/shipper
