services:
  api:
    image: registry.example.com/status/api:1.4
    environment:
      STORE: mongodb://db/status
    depends_on:
      - db
    ports:
      - "7100:7100"
  front:
    image: registry.example.com/status/front:1.4
    environment:
      BACKEND_URL: http://api:7100
    depends_on:
      - api
  db:
    image: mongo:7
