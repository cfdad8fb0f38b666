variable "forge_ip" {
  type    = string
  default = "10.8.10.31"
}

variable "lan_gateway" {
  type = string
}

variable "admin_net" {
  default = "10.8.20.0/28"
}
