apiVersion: v1
kind: ConfigMap
metadata:
  name: notes-config
  namespace: notes
data:
  mail-host: relay.example.org
  theme: dark
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: notes-api
  namespace: notes
spec:
  template:
    spec:
      containers:
        - name: api
          image: registry.example.com/notes:5
          ports:
            - containerPort: 8085
          env:
            - name: CACHE_HOST
              value: cache
            - name: MAIL_HOST
              valueFrom:
                configMapKeyRef:
                  name: notes-config
                  key: mail-host
            - name: THEME
              valueFrom:
                configMapKeyRef:
                  name: notes-config
                  key: theme
