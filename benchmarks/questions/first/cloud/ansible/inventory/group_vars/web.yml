---
local_backend: "127.0.0.1:{{ service_port }}"
worker_count: 4
