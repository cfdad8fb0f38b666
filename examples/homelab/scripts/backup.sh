#!/bin/sh
set -eu

target=/mnt/nas/backups/$(date +%F)
mkdir -p "$target"
pg_dumpall -h 10.0.0.5 -p "$DB_PORT" -U "$POSTGRES_USER" | gzip >"$target/all.sql.gz"
rsync -a --delete --exclude postgres /srv/data/ backup@nas.lan:/volume1/mirror/
