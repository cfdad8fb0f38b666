# Shared by the backup scripts; window is 01:00-05:00
export DEST="/var/backups/ledger"
KEEP_DAYS=30
