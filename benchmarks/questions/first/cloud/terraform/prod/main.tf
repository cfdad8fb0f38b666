resource "aws_ssm_parameter" "dsn" {
  name  = "/app/dsn"
  type  = "String"
  value = local.dsn
}

resource "aws_ssm_parameter" "syslog" {
  name  = "/app/syslog"
  type  = "String"
  value = format("%s:6514", var.log_host)
}

output "health" {
  value = local.health_url
}
