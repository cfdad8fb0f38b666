services:
  photos:
    image: ghcr.io/immich-app/immich-server:release
    container_name: photos
    env_file: .env
    volumes:
      - ${UPLOAD_LOCATION}:/usr/src/app/upload
    ports:
      - "2283:2283"
    depends_on:
      - cache
      - db
    networks: [default, edge]

  cache:
    image: redis:7-alpine

  db:
    image: postgres:16-bookworm
    environment:
      POSTGRES_USER: ${DB_USERNAME}
      POSTGRES_PASSWORD: ${DB_PASSWORD}
    volumes:
      - ./pgdata:/var/lib/postgresql/data

networks:
  edge:
    external: true
