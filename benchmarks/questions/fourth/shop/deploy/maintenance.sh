#!/bin/bash
. "$(dirname "$0")/shop.env"
pg_dump "$DATABASE_URL" > /var/backups/shop.sql
tar czf /var/backups/files.tgz "${UPLOAD_DIR%/}"
curl -XPOST "${SEARCH_URL}/_flush"
systemctl restart shop-api
curl -f "http://localhost:$API_PORT/health"
