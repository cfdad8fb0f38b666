output "ingest_endpoint" {
  value = "https://${local.ingest_fqdn}:${var.ingest_port}"
}

output "vpc_id" {
  value = aws_vpc.main.id
}
