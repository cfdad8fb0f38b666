#!/usr/bin/env bash
source "$(dirname "$0")/../.env"
find "${SPOOL:?}" -mmin +120 -delete
curl -fsS "http://localhost:$API_PORT/reindex"
docker compose exec db vacuumdb --all
