services:
  db:
    image: mariadb:11
    environment:
      - MARIADB_DATABASE=${DB_NAME}
    volumes:
      - ${DATA_DIR}/sql:/var/lib/mysql
  wiki:
    image: lscr.io/linuxserver/bookstack
    depends_on:
      - db
    environment:
      - DB_HOST=db
    ports:
      - 15432:80
