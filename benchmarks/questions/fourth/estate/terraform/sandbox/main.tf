variable "forge_ip" {
  default = "10.61.2.15"
}
variable "secrets_port" {
  default = 18200
}
output "endpoint" {
  value = "${var.forge_ip}:${var.secrets_port}"
}
