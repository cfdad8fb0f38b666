apiVersion: v1
kind: ConfigMap
metadata:
  name: digest
data:
  smtp: {{ .Values.mail.host | quote }}
