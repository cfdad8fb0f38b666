const amqp = require("amqplib");

async function start() {
  const link = await amqp.connect("amqp://queue");
  const channel = await link.createChannel();
  channel.consume("refunds", (job) =>
    fetch(process.env.REFUND_API, { method: "POST", body: job.content }));
}
start();
