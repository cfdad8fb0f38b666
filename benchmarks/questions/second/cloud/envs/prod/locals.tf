locals {
  broker_url  = "amqp://${var.broker_ip}/telemetry"
  ingest_fqdn = "ingest.${var.zone_name}"
  tags        = { stage = "prod" }
}
