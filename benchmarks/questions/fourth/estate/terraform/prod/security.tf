resource "aws_security_group" "apps" {
  ingress {
    from_port   = var.secrets_port
    to_port     = var.secrets_port
    protocol    = "tcp"
    cidr_blocks = local.trusted
  }
  ingress {
    description = "exporters"
    from_port   = 9090
    to_port     = 9199
    protocol    = "tcp"
    cidr_blocks = ["10.60.9.0/24"]
  }
  ingress {
    from_port   = 443
    to_port     = 443
    protocol    = "tcp"
    cidr_blocks = ["0.0.0.0/0"]
  }
}
