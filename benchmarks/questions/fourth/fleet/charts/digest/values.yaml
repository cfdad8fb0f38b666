mail:
  host: outbound.example.com
