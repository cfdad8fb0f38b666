lan_gateway = "10.8.10.1"
# forge_ip  = "10.8.10.131"
