apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-config
data:
  smtp: "{{ .Values.mail.host }}:{{ .Values.mail.port }}"
  {{- if .Values.dashboard.host }}
  public: https://{{ .Values.dashboard.host }}
  {{- end }}
  targets: {{ join "," .Values.targets | quote }}
