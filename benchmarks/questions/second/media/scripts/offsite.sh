#!/usr/bin/env bash
set -euo pipefail
source "$(dirname "$0")/backup.conf"

DEST="backup@${TARGET_ADDR}:/volume1/basement"
ping -c1 "$TARGET_ADDR" > /dev/null
rsync -a /opt/appdata/ "$DEST/appdata/"
rsync -a /mnt/pool/photos/ "$DEST/photos/"
find /var/log/offsite -mtime +"$KEEP_DAYS" -delete
