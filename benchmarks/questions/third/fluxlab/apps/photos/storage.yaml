apiVersion: v1
kind: PersistentVolume
metadata:
  name: share
spec:
  capacity: {storage: 2Ti}
  accessModes: [ReadWriteMany]
  nfs:
    server: "${NFS_SERVER}"
    path: /tank/share
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: scratch
spec:
  capacity: {storage: 50Gi}
  accessModes: [ReadWriteMany]
  nfs:
    server: ${NFS_SERVER}
    path: /tank/shared-tmp
