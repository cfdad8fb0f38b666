admin_cidr = "10.60.0.0/28"
forge_name = "git.example.com"
