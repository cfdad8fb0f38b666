locals {
  forge_cidr = "${var.forge_ip}/24"
  resolvers  = [var.lan_gateway, "10.8.30.53"]
}

resource "proxmox_virtual_environment_container" "code" {
  node_name = "pve1"
  initialization {
    dns {
      servers = local.resolvers
    }
    ip_config {
      ipv4 {
        address = local.forge_cidr
        gateway = var.lan_gateway
      }
    }
  }
  mount_point {
    volume = "/var/lib/forge"
    path   = "/data"
  }
}

output "clone_host" {
  value = var.forge_ip
}
