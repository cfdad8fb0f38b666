services:
  api:
    build: ./api
    command: uvicorn main:app --host 0.0.0.0 --port ${API_PORT:-8000}
    env_file:
      - .env.example
    ports:
      - "${API_PORT}:${API_PORT}"
    depends_on:
      db:
        condition: service_healthy
      queue:
        condition: service_started

  worker:
    build: ./worker
    env_file:
      - .env.example
    environment:
      API_BASE: http://api:${API_PORT}
    depends_on:
      - api
      - queue
      - mail

  db:
    image: postgres:16
    environment:
      POSTGRES_USER: invoicer
      POSTGRES_PASSWORD: dev
    healthcheck:
      test: ["CMD", "pg_isready"]
    ports:
      - "127.0.0.1:15432:5432"

  queue:
    image: redis:7.4

  mail:
    image: axllent/mailpit:v1.21
    expose:
      - "1025"
