services:
  mqtt:
    image: eclipse-mosquitto:2
    ports:
      - "1883:1883"
  zigbee:
    image: koenkk/zigbee2mqtt
    depends_on:
      - mqtt
    volumes:
      - ./zigbee:/app/data
  turn:
    image: coturn/coturn:4
    ports:
      - "3478:3478/udp"
      - "49160-49200:49160-49200/udp"
  snapshots:
    image: kopia/kopia
    volumes:
      - /opt/appdata:/source/apps:ro
      - /tank:/source/pool:ro
      - /:/hostfs:ro
