#!/bin/sh
INBOX=/var/mail/root
ufw allow 49152:49300/udp comment 'relay'
ufw allow 60000:61000/udp comment 'mosh'
ufw allow from 172.16.0.0/12 to any port 53
ufw status >> "$INBOX"
