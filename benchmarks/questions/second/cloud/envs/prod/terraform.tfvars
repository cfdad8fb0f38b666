broker_ip = "10.80.10.20"
zone_name = "iot.example.com"
