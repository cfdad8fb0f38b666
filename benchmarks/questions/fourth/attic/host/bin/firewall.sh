#!/bin/sh
ufw allow from 192.168.41.0/24 to any port 22
ufw allow 49152:49300/udp
ufw allow 60000:61000/udp
ufw allow from 0.0.0.0/0 to any port 443
