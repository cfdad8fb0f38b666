services:
  proxy:
    image: caddy:2.8
    ports:
      - "80:80"
      - "443:443"
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro

  drop:
    image: registry.example.com/ftp-drop:1.2
    environment:
      ALLOW_FROM: 0.0.0.0/0
    ports:
      - "21:21"
      - "21100-21110:21100-21110"
    volumes:
      - /srv/incoming:/home/drop

  turn:
    image: registry.example.com/turn:4.6
    ports:
      - target: 3478
        published: "21200-21250"
        protocol: udp

networks:
  default:
    ipam:
      config:
        - subnet: 172.28.0.0/24
