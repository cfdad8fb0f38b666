services:
  stream:
    image: registry.example.com/stream:10.9
    ports:
      - 8096:8096
      - "7359-7361:7359-7361/udp"
    volumes:
      - /srv/media:/media:ro
      - /srv/appdata/stream:/config

  requests:
    image: registry.example.com/requests:2.1
    environment:
      STREAM_HOST: stream
    depends_on: [stream]

  notifier:
    image: registry.example.com/notifier:3
    environment:
      SOURCE_URL: http://requests:5055/hook
    depends_on: [requests]

  subtitles:
    image: registry.example.com/subtitles:1.4
    volumes:
      - /srv/media/films:/films
      - archive:/archive

  indexer:
    image: registry.example.com/indexer:5
    volumes:
      - ${MEDIA_ROOT}:/scan:ro

  radio:
    image: registry.example.com/radio:0.52
    volumes:
      - /srv/media/music:/music:ro
      - /srv/media/filmstrips:/art:ro

volumes:
  archive:
    driver_opts:
      type: nfs
      o: "addr=${NAS_ADDR},ro,nfsvers=4"
      device: ":/volume1/archive"
