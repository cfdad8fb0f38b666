resource "aws_vpc" "main" {
  cidr_block = var.vpc_cidr
  tags       = local.tags
}

resource "aws_subnet" "services" {
  vpc_id     = aws_vpc.main.id
  cidr_block = "10.80.10.0/24"
}

resource "aws_subnet" "ops" {
  vpc_id     = aws_vpc.main.id
  cidr_block = "10.80.30.0/24"
}

resource "aws_security_group" "services" {
  vpc_id = aws_vpc.main.id

  ingress {
    from_port   = var.ingest_port
    to_port     = var.ingest_port
    protocol    = "tcp"
    cidr_blocks = ["0.0.0.0/0"]
  }

  ingress {
    description = "exporters"
    from_port   = 9100
    to_port     = 9199
    protocol    = "tcp"
    cidr_blocks = ["10.80.30.0/24"]
  }

  ingress {
    from_port = 5672
    to_port   = 5672
    protocol  = "tcp"
    self      = true
  }
}
