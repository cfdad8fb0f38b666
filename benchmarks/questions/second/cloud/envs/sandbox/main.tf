variable "vpc_cidr" {
  default = "10.81.0.0/16"
}

variable "broker_ip" {
  default = "10.81.10.20"
}

variable "ingest_port" {
  default = 7080
}

resource "aws_vpc" "main" {
  cidr_block = var.vpc_cidr
}

resource "aws_instance" "all_in_one" {
  ami           = data.aws_ami.debian.id
  instance_type = "t3.micro"
  private_ip    = var.broker_ip
  tags          = { port = var.ingest_port }
}
