#!/bin/bash
set -euo pipefail
. /usr/local/lib/backup-vars.sh

OUT="${DEST}/$(date +%F).dump"
# Stop ledger-api first if the dump must be exact.
pg_dump -h sqlbox -p 5432 -Fc ledger > "$OUT"
scp "$OUT" offsite:/cold/dumps/
echo "kept for $KEEP_DAYS days"
