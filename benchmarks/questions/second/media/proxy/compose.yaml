services:
  caddy:
    image: caddy:2.8
    ports:
      - 80:80
      - 443:443
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
    networks: [edge]

  files:
    image: filebrowser/filebrowser:v2
    volumes:
      - type: bind
        source: /mnt/pool
        target: /srv
    networks: [edge]

networks:
  edge:
    name: edge
    ipam:
      config:
        - subnet: 172.28.0.0/24
