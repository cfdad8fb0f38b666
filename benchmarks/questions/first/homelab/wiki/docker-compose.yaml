services:
  wiki:
    image: registry.example.com/notes:24.05
    env_file:
      - ../shared/mail.env
    environment:
      - DB_HOST=db
      - DB_PORT=${DB_PORT:?set it}
      - BOUNCE_HOST=${MAIL_HOST}
    command: sh -c 'notes serve --smtp "$$SMTP_RELAY"'
    ports:
      - target: 8000
        published: "6875"
        protocol: tcp
    volumes:
      - type: bind
        source: ${STATE_DIR}/uploads
        target: /uploads
    depends_on:
      db:
        condition: service_started

  db:
    image: mariadb:11.4
    volumes:
      - $STATE_DIR/sql:/var/lib/mysql
