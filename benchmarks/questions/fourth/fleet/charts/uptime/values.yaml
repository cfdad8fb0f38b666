mail:
  host: relay.example.org
  port: 587
dashboard:
  host: status.lab.example.net
targets:
  - http://notes-api.notes.svc/healthz
