apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-web
spec:
  selector:
    matchLabels:
      app: invoicer
  template:
    metadata:
      labels:
        app: invoicer
      annotations:
        prometheus.io/port: {{ .Values.metrics.port | quote }}
    spec:
      containers:
        - name: web
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag }}"
          args: ["--port", "{{ .Values.service.port }}"]
          ports:
            - name: http
              containerPort: {{ .Values.service.port }}
          env:
            - name: PGHOST
              value: {{ .Values.database.host | quote }}
            - name: PUBLIC_ORIGIN
              value: https://{{ .Values.ingress.host }}
            - name: RENDERER_URL
              valueFrom:
                configMapKeyRef:
                  name: endpoints
                  key: renderer-url
