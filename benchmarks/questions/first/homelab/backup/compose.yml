x-target: &target sftp:backup@192.168.10.20:/volume1/restic

services:
  snapshot:
    image: restic/restic:0.17.1
    environment:
      RESTIC_REPOSITORY: *target
    volumes:
      - /srv/appdata:/source/appdata:ro
      - type: bind
        source: /srv
        target: /source/all
        read_only: true

  prune:
    image: restic/restic:0.17.1
    command: forget --keep-daily 14 --prune
    environment:
      RESTIC_REPOSITORY: *target
    depends_on:
      - snapshot

  diskwatch:
    image: registry.example.com/diskwatch:2021-2023
    environment:
      ALERT_VIA: ${SMTP_RELAY:-none}
    volumes:
      - /:/host:ro
