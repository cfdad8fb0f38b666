variable "forge_ip" {
  type    = string
  default = "10.60.2.15"
}
variable "secrets_port" {
  type    = number
  default = 8200
}
variable "admin_cidr" {
  type = string
}
variable "forge_name" {
  type = string
}
