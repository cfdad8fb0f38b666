locals {
  health_url = "http://localhost:${var.app_port}/healthz"
  dsn        = "postgres://app@${var.db_address}/app"
  trusted    = [var.admin_cidr, "192.168.51.0/24"]
  tags       = { team = "platform", budget = "2020-2023" }
}
