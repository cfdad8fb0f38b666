services:
  widget:
    image: registry.example.com/widget:1
    environment:
      STORE_HOST: db
      LISTEN: ${API_PORT}
    depends_on:
      - db
  db:
    image: couchdb:3
