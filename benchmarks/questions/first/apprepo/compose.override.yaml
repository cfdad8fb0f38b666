services:
  web:
    ports:
      - "127.0.0.1:9229-9232:9229-9232"
  db:
    ports:
      - "15432:5432"
