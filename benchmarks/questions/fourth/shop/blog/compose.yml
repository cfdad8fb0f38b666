services:
  queue:
    image: nats:2
  blog:
    image: registry.example.com/blog:1
    depends_on: [queue]
    ports:
      - "${API_PORT}:3000"
    volumes:
      - ${UPLOAD_DIR}:/files
