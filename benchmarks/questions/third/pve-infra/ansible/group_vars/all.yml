---
forge_http_port: 3300
forge_repo_root: /var/lib/forge/repos
forge_local_url: "http://127.0.0.1:{{ forge_http_port }}"
smtp_relay: mail.example.com
exporter_port: 9100
db_port: 5432
