resource "proxmox_virtual_environment_firewall_rules" "inbound" {
  rule {
    action = "ACCEPT"
    source = var.admin_net
    dport  = "9090:9115"
  }
  rule {
    action = "ACCEPT"
    source = "10.8.10.0/24"
    dport  = "3000:3399"
  }
  rule {
    action = "DROP"
    source = "10.8.20.128/25"
    dport  = "5900:5999"
  }
}
