locals {
  forge_url = "https://${var.forge_name}"
  trusted   = [var.admin_cidr]
}
resource "aws_vpc" "main" {
  cidr_block = "10.60.0.0/16"
}
resource "aws_subnet" "apps" {
  vpc_id     = aws_vpc.main.id
  cidr_block = "10.60.2.0/24"
}
resource "aws_subnet" "data" {
  vpc_id     = aws_vpc.main.id
  cidr_block = "10.60.20.0/24"
}
resource "aws_instance" "forge" {
  subnet_id  = aws_subnet.apps.id
  private_ip = var.forge_ip
}
resource "aws_route53_record" "forge" {
  name    = var.forge_name
  type    = "A"
  records = [var.forge_ip]
}
output "login" {
  value = "${local.forge_url}/user/login"
}
