apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  template:
    spec:
      containers:
        - name: web
          image: {{ .Values.image }}
          ports:
            - containerPort: {{ .Values.service.port }}
            - containerPort: {{ .Values.metrics.port }}
          env:
            - name: CACHE_URL
              value: {{ .Values.cache.url | quote }}
            - name: DB_HOST
              value: {{ $.Values.db.host | quote }}
      {{- with .Values.library }}
      volumes:
        - name: library
          hostPath:
            path: {{ .hostPath }}
      {{- end }}
