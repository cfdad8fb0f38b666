apiVersion: batch/v1
kind: CronJob
metadata:
  name: dump
  namespace: photos
spec:
  schedule: "20 2 * * *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
          - name: dump
            image: postgres:16-alpine
            command: [pg_dumpall]
            env:
            - name: PGHOST
              value: database.photos.svc
            - name: PGPORT
              valueFrom:
                configMapKeyRef:
                  name: dump-settings
                  key: dump_port
