variable "vpc_cidr" {
  type    = string
  default = "10.80.0.0/16"
}

variable "broker_ip" {
  type = string
}

variable "ingest_port" {
  description = "Port of the ingest service"
  type        = number
  default     = 7443
}

variable "zone_name" {
  type = string
}
