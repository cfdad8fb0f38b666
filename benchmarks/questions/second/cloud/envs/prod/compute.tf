resource "aws_instance" "broker" {
  ami           = data.aws_ami.debian.id
  instance_type = "t3.small"
  subnet_id     = aws_subnet.services.id
  private_ip    = var.broker_ip
}

resource "aws_instance" "ingest" {
  ami           = data.aws_ami.debian.id
  instance_type = "t3.medium"
  subnet_id     = aws_subnet.services.id
  user_data = templatefile("${path.module}/ingest.sh.tftpl", {
    amqp_url = local.broker_url
    listen   = var.ingest_port
  })
}

resource "aws_route53_zone" "public" {
  name = var.zone_name
}

resource "aws_route53_record" "ingest" {
  zone_id = aws_route53_zone.public.zone_id
  name    = local.ingest_fqdn
  type    = "A"
  ttl     = 300
  records = [aws_instance.ingest.public_ip]
}
