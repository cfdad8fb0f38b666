services:
  broker:
    image: docker.io/library/redis:7.4
    restart: unless-stopped
  db:
    image: docker.io/library/postgres:16
    environment:
      POSTGRES_DB: ${DB_NAME}
    volumes:
      - ${DATA_DIR}/pg:/var/lib/postgresql/data
  web:
    image: ghcr.io/paperless-ngx/paperless-ngx:2.13
    depends_on:
      db:
        condition: service_started
      broker:
        condition: service_started
    ports:
      - "8010:8000"
    environment:
      PAPERLESS_REDIS: redis://broker
      PAPERLESS_DBHOST: db
      PAPERLESS_TIME_ZONE: $TZ
    volumes:
      - type: bind
        source: ${DATA_DIR:?}/docs
        target: /usr/src/paperless/media
      - scans:/usr/src/paperless/consume
  tagger:
    image: registry.example.com/tagger:3
    depends_on: [web]
    environment:
      API_URL: http://web:8000
volumes:
  scans:
    driver_opts:
      type: nfs
      o: "addr=${NAS_ADDR},nolock,soft"
      device: ":/volume1/scans"
