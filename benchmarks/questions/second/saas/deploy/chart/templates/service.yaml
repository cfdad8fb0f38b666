apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-web
spec:
  type: {{ .Values.service.type }}
  selector:
    app: invoicer
  ports:
    - port: {{ .Values.service.port }}
      targetPort: http
