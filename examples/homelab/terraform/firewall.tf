resource "routeros_ip_firewall_filter" "database" {
  comment     = "The office may reach the database"
  chain       = "forward"
  action      = "accept"
  protocol    = "tcp"
  src_address = "10.0.20.0/24"
  dst_address = "10.0.0.5"
  dst_port    = "5432"
}

resource "routeros_ip_firewall_filter" "staging" {
  chain       = "forward"
  action      = "accept"
  protocol    = "tcp"
  dst_address = "10.0.0.50"
  dst_port    = "15432"
}
