services:
  broker:
    image: docker.io/library/redis:7
  db:
    image: docker.io/library/postgres:16
    volumes:
      - /srv/paperless/pgdata:/var/lib/postgresql/data
  webserver:
    image: ghcr.io/paperless-ngx/paperless-ngx
    env_file: docker-compose.env
    depends_on:
      - db
      - broker
      - tika
    volumes:
      - /srv/paperless/consume:/usr/src/paperless/consume
  tika:
    image: apache/tika
