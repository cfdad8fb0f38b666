variable "app_port" {
  type    = number
  default = 8081
}

variable "admin_cidr" {
  type = string
}

variable "db_address" {
  type = string
}

variable "log_host" {
  default = "logs.example.net"
}
