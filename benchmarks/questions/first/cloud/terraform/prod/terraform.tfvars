admin_cidr = "192.168.50.0/24"
db_address = "10.60.1.25"
