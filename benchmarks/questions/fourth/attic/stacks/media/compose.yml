x-tunnel: &tunnel
  network_mode: "service:gluetun"
  restart: unless-stopped
services:
  gluetun:
    image: qmcgaw/gluetun:v3
    cap_add: [NET_ADMIN]
    environment:
      - FIREWALL_OUTBOUND_SUBNETS=192.168.40.0/24,172.20.0.0/16
    ports:
      - 6881-6889:6881-6889/udp
  torrent:
    <<: *tunnel
    image: lscr.io/linuxserver/qbittorrent
    volumes:
      - /tank/downloads:/downloads
  radarr:
    <<: *tunnel
    image: lscr.io/linuxserver/radarr
    volumes:
      - ${FILMS}:/movies
  jellyfin:
    image: jellyfin/jellyfin:10.10.3
    volumes:
      - ${LIBRARY}:/library:ro
      - /tank/media-inbox:/inbox
  music:
    image: deluan/navidrome
    volumes:
      - ${LIBRARY}/music:/music:ro
