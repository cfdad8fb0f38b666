variable "app_port" {
  default = 3000
}

variable "log_host" {
  default = "localhost"
}

resource "aws_vpc" "play" {
  cidr_block = "172.20.8.0/21"
  tags       = { syslog = var.log_host }
}

resource "aws_security_group" "play" {
  vpc_id = aws_vpc.play.id
  ingress {
    from_port   = var.app_port
    to_port     = var.app_port
    protocol    = "tcp"
    cidr_blocks = ["0.0.0.0/0"]
  }
}
