x-db-env: &db-env
  PGHOST: db
  PGPORT: ${DB_PORT}
  PGDATABASE: ${DB_NAME}

x-logging: &logging
  driver: local

services:
  gallery:
    image: registry.example.com/gallery:1.9.2
    logging: *logging
    environment:
      <<: *db-env
      QUEUE_URL: redis://queue/0
      SMTP_SERVER: ${MAIL_HOST}
    ports:
      - "2283:2283"
    volumes:
      - ${LIBRARY_DIR}:/library
    depends_on:
      - db
      - queue

  thumbs:
    image: registry.example.com/thumbs:1.9.2
    logging: *logging
    environment:
      GALLERY_URL: http://gallery:2283
    depends_on:
      - gallery

  exporter:
    image: registry.example.com/sql-stats:0.4
    environment: *db-env

  db:
    image: postgres:16-alpine
    environment:
      POSTGRES_DB: ${DB_NAME}
    volumes:
      - /srv/appdata/photos/pg:/var/lib/postgresql/data

  queue:
    image: redis:7.2
