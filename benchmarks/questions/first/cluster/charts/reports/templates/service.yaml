apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    app: {{ .Release.Name }}
  ports:
    - name: web
      port: {{ .Values.service.port }}
    - name: stats
      port: {{ .Values.metrics.port }}
