# started by hand, not part of the include list
services:
  db:
    image: mariadb:11
  bookstack:
    image: lscr.io/linuxserver/bookstack
    depends_on: [db]
    environment:
      - DB_HOST=db
    ports:
      - 18085:80
