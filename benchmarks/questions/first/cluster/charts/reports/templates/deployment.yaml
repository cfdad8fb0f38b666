apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
      annotations:
        prometheus.io/port: {{ .Values.metrics.port | quote }}
        prometheus.io/path: {{ .Values.metrics.path }}
    spec:
      containers:
        - name: main
          image: {{ .Values.image }}
          ports:
            - containerPort: {{ .Values.service.port }}
            - containerPort: {{ $.Values.metrics.port }}
          env:
            - name: INDEX_HOST
              value: {{ required "needed" .Values.search.host }}
            - name: MAIL_HOST
              value: {{ .Values.mail.host }}
      {{- if .Values.archive.path }}
      volumes:
        - name: archive
          nfs:
            server: {{ .Values.archive.server }}
            path: {{ .Values.archive.path }}
      {{- end }}
