services:
  wiki:
    image: lscr.io/linuxserver/bookstack:24.10.2
    container_name: wiki
    environment:
      - APP_URL=https://wiki.home.example.net
      - DB_HOST=db
      - DB_PASSWORD=${DB_PASSWORD}
    volumes:
      - ${APPDATA}/app:/config
    depends_on: [db]
    networks: [default, edge]

  db:
    image: mariadb:11.4
    environment:
      - MARIADB_PASSWORD=${DB_PASSWORD}
    volumes:
      - ${APPDATA}/sql:/var/lib/mysql

networks:
  edge:
    external: true
