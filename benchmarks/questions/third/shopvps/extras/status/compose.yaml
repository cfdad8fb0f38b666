services:
  page:
    image: registry.example.com/status:4
    ports:
      - "127.0.0.1:${API_PORT}:80"
    environment:
      DATABASE_URL: ${DATABASE_URL}
    volumes:
      - /srv/shopfront:/data
  ftp:
    image: registry.example.com/ftp:1
    ports:
      - 11000-11100:11000-11100
    volumes:
      - /srv:/home/ftp
