services:
  ftp:
    image: registry.example.org/ftpd:3
    ports:
      - "21:21"
      - "40000-40100:40000-40100"
    volumes:
      - /srv/share/scans:/home/copier
  indexer:
    image: registry.example.org/indexer:2
    volumes:
      - /srv/share:/documents:ro
      - /var/lib/indexer:/index
  exporter:
    image: prom/node-exporter:v1.8.2
    volumes:
      - /:/host:ro
