#!/bin/sh
# Handles camera models 1500-1600 only.
DEST=/tmp/thumbs
mkdir -p "$DEST"
cp /tank/share/music/covers/*.jpg "$DEST"
