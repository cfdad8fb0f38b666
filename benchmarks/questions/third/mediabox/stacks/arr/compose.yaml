x-lsio: &lsio
  PUID: ${PUID}
  TZ: ${TZ}

services:
  gluetun:
    image: qmcgaw/gluetun:v3
    cap_add: [NET_ADMIN]
    environment:
      - FIREWALL_OUTBOUND_SUBNETS=${LAN_SUBNET}
      - WIREGUARD_ADDRESSES=10.64.12.9/32
    ports:
      - ${QBIT_WEBUI}:${QBIT_WEBUI}
      - 6881-6889:6881-6889/udp

  qbittorrent:
    image: lscr.io/linuxserver/qbittorrent
    network_mode: "service:gluetun"
    environment:
      <<: *lsio
      WEBUI_PORT: $QBIT_WEBUI
    volumes:
      - ${POOL}/downloads:/downloads

  sonarr:
    image: lscr.io/linuxserver/sonarr
    environment: *lsio
    depends_on:
      gluetun:
        condition: service_healthy
    volumes:
      - /mnt/pool:/data   # one mount, so hardlinks work

  jellyfin:
    image: jellyfin/jellyfin
    environment:
      JELLYFIN_PublishedServerUrl: https://watch.${BASE_DOMAIN}
    volumes:
      - type: bind
        source: ${MEDIA_DIR}
        target: /library
      - /mnt/pool/media-old:/archive:ro
      - concerts:/concerts

volumes:
  concerts:
    driver_opts:
      type: nfs
      o: "addr=${NAS_ADDR},ro,nfsvers=4"
      device: ":/volume1/concerts"
