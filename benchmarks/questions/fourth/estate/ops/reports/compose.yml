services:
  store:
    image: mysql:8.4
  report:
    build: .
    links:
      - store
    environment:
      DSN: mysql://report@store/sales
  viewer:
    image: nginx:1.27
    depends_on: [report]
