#!/usr/bin/env bash
# Pull logs before the code freeze
ssh gate uptime
scp code:/var/log/syslog ./logs/
ssh spare uptime
docker run --rm -v /srv:/src:ro registry.example.com/archiver
