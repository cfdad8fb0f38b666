services:
  queue:
    image: rabbitmq:3.13-management-alpine
  mailer:
    build: ./mailer
    depends_on:
      - queue
    environment:
      REFUND_API: https://pay.example.com/refunds
  scanner:
    image: clamav/clamav:1.4
    volumes:
      - "/var/lib/shop:/scan:ro"
      - "/var/lib/shop-staging:/scan2:ro"
  phone:
    image: registry.example.com/pbx:20
    ports:
      - target: 30000-30100
        published: "30000-30100"
        protocol: udp
      - "31000-31100:31000-31100"
