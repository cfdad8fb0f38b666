apiVersion: batch/v1
kind: CronJob
metadata:
  name: thumbs
  namespace: photos
spec:
  schedule: "0 3 * * *"
  jobTemplate:
    spec:
      template:
        spec:
          containers:
            - name: thumbs
              image: registry.example.com/thumbs:2
              args: ["--input", "/work"]
              env:
                - name: QUEUE_HOST
                  value: cache.photos.svc.cluster.local
          volumes:
            - name: pool
              hostPath:
                path: /mnt/pool
            - name: exports
              hostPath:
                path: /mnt/pool/photos/rendered
