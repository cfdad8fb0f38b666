import pika


def publish(body):
    link = pika.BlockingConnection(pika.URLParameters("amqp://broker/%2F"))
    link.channel().basic_publish("", "tickets", body)
    link.close()
