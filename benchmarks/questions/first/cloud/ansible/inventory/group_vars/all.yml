---
service_port: 8081
sql_server: 10.60.1.25
syslog_target: logs.example.net
probe_port: 9115
avatar_dir: /data/uploads/avatars
banner_dir: /data/uploads/banners
