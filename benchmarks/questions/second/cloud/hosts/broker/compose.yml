services:
  mq:
    image: rabbitmq:3.13-management
    ports:
      - "5672:5672"
      - "127.0.0.1:15672:15672"
    volumes:
      - /data/mq:/var/lib/rabbitmq

  archiver:
    image: registry.example.com/telemetry/archiver:2
    environment:
      BROKER_HOST: mq
    depends_on:
      - mq
    volumes:
      - /data/archive:/out

  uploader:
    image: rclone/rclone:1.68
    depends_on:
      - archiver
    volumes:
      - /data/archive:/in:ro
