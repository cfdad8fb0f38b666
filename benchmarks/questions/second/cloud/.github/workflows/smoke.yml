name: smoke
on:
  schedule:
    - cron: "20 4 * * *"
env:
  TARGET: https://ingest.iot.example.com:7443
jobs:
  ping:
    runs-on: ubuntu-latest
    steps:
      - run: curl -fsS "$TARGET/healthz"
      - run: echo finished
