name: arr

x-base-env: &base-env
  TZ: ${TZ}
  PUID: ${PUID}
  PGID: ${PGID}

services:
  gluetun:
    image: qmcgaw/gluetun:v3
    cap_add: [NET_ADMIN]
    environment:
      VPN_TYPE: wireguard
      FIREWALL_OUTBOUND_SUBNETS: ${LAN_SUBNET}
    ports:
      - "${QBIT_WEBUI}:${QBIT_WEBUI}"
      - "6881-6889:6881-6889/udp"
    networks: [default, edge]

  qbittorrent:
    image: lscr.io/linuxserver/qbittorrent:5.0.2
    network_mode: "service:gluetun"
    environment:
      <<: *base-env
      WEBUI_PORT: ${QBIT_WEBUI}
    volumes:
      - ${APPDATA}/qbittorrent:/config
      - ${MEDIA_ROOT}/incoming:/data/incoming

  sonarr:
    image: lscr.io/linuxserver/sonarr:4.0.11
    environment: *base-env
    depends_on:
      - qbittorrent
    volumes:
      - ${APPDATA}/sonarr:/config
      - ${MEDIA_ROOT}:/data
    ports:
      - 8989:8989

  jellyfin:
    image: jellyfin/jellyfin:10.10.3
    container_name: jellyfin
    user: "${PUID}:${PGID}"
    volumes:
      - ${APPDATA}/jellyfin:/config
      - /mnt/pool/media/films:/films:ro
      - /mnt/pool/media/shows:/shows:ro
    ports:
      - 8096:8096
    networks: [default, edge]

  requests:
    image: fallenbagel/jellyseerr:2.1.0
    depends_on:
      jellyfin:
        condition: service_started
      sonarr:
        condition: service_started
    networks: [default, edge]

networks:
  edge:
    external: true
