variable "forge_ip" {
  description = "address of the off-site mirror"
  default     = "172.20.1.9"
}

resource "aws_security_group_rule" "scrape" {
  type        = "ingress"
  protocol    = "tcp"
  from_port   = 9000
  to_port     = 9200
  cidr_blocks = ["${var.forge_ip}/32"]
}
