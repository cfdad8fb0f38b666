#!/bin/bash
set -eu
target="/tank/media/films"
trash="$target/.trash"
find "${trash}" -mtime +30 -delete
du -sh "$target"
