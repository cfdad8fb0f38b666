#!/usr/bin/env bash
set -euo pipefail
source "$(dirname "$0")/../.env"
TARGET="rsync://${NAS_ADDR}/backup"
curl -fsS -d hashes=all "http://localhost:${QBIT_WEBUI}/api/v2/torrents/pause"
docker run --rm -v /srv:/src:ro alpine tar cz /src > /var/tmp/srv.tgz
rsync -a /var/tmp/srv.tgz "$TARGET/"
