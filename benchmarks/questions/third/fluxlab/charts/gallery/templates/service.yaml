apiVersion: v1
kind: Service
metadata:
  name: gallery-web
spec:
  ports:
    - name: web
      port: {{ .Values.service.port | default 80 }}
