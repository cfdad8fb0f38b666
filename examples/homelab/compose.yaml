name: homelab

services:
  db:
    image: postgres:16
    restart: unless-stopped
    env_file: .env
    ports:
      - "10.0.0.5:${DB_PORT:-5432}:5432"
    volumes:
      - /srv/data/postgres:/var/lib/postgresql/data

  redis:
    image: redis:7
    restart: unless-stopped
    command: redis-server --save 60 1
    volumes:
      - /srv/data/redis:/data

  nextcloud:
    image: nextcloud:30
    depends_on: [db, redis]
    environment:
      POSTGRES_HOST: db
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
      REDIS_HOST: redis
    ports:
      - "127.0.0.1:8080:80"
    volumes:
      - /srv/data/nextcloud:/var/www/html

  gitea:
    image: gitea/gitea:1.22
    depends_on: [db]
    environment:
      GITEA__database__DB_TYPE: postgres
      GITEA__database__HOST: db:5432
    ports:
      - "127.0.0.1:3000:3000"
      - "2222:22"
    volumes:
      - /srv/data/gitea:/data

  jellyfin:
    image: jellyfin/jellyfin:10.10
    ports:
      - "8096:8096"
    volumes:
      - ${MEDIA_DIR}:/media:ro

  prometheus:
    image: prom/prometheus:v3.0.1
    volumes:
      - ./monitoring/prometheus.yml:/etc/prometheus/prometheus.yml:ro
