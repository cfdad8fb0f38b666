#!/bin/bash
SRC=/var/lib/forge/repos/
DSN="postgresql://forge@localhost/forge"
pg_dump "$DSN" | ssh offsite 'cat > forge.sql'
rsync -a --delete "${SRC}" offsite:repos/
rsync -a /var/lib/forge/repos-attic/ /mnt/usb/
echo "copy finished" | logger -t nightly
