include:
  - stacks/arr/compose.yaml
  - stacks/paperless/docker-compose.yml

services:
  caddy:
    image: caddy:2.8
    ports: ["80:80", "443:443"]
    environment:
      SITE: ${BASE_DOMAIN:?set it in .env}
    volumes:
      - ./caddy/Caddyfile:/etc/caddy/Caddyfile:ro
  node-exporter:
    image: prom/node-exporter
    command: --path.rootfs=/host
    volumes:
      - /:/host:ro,rslave
