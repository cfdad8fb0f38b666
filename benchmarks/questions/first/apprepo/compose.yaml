services:
  api:
    build: ./api
    env_file: .env
    environment:
      DATABASE_URL: postgresql://desk@db/desk
    ports:
      - "${API_PORT}:8000"
    volumes:
      - /var/tickets/attachments:/var/tickets/attachments
    depends_on:
      - db
      - sessions
      - broker

  web:
    build: ./web
    environment:
      - API_BASE=http://api:${API_PORT}
      - ASSET_HOST=${BLOB_HOST}
    ports:
      - "3000:3000"
    volumes:
      - /var/tickets/themes:/themes:ro
    depends_on:
      - api

  smoke:
    image: curlimages/curl:8.10.1
    command: ["-f", "http://web:3000/"]
    depends_on:
      - web

  db:
    image: postgres:17

  sessions:
    image: redis:7
    expose:
      - "6379"

  broker:
    image: rabbitmq:3.13-management
    ports:
      - "15672:15672"
