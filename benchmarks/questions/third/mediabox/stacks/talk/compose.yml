services:
  coturn:
    image: coturn/coturn
    ports:
      - "3478:3478/udp"
      - "49160-49200:49160-49200/udp"
  signalling:
    image: registry.example.net/signalling:2
    depends_on:
      - coturn
    ports:
      - "8090-8095:8090-8095"
