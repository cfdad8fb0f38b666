const { Worker } = require("bullmq");
const nodemailer = require("nodemailer");

const mailer = nodemailer.createTransport({
  host: process.env.SMTP_HOST,
  port: Number(process.env.SMTP_PORT),
});

async function remind(job) {
  const res = await fetch(`${process.env.API_BASE}/invoices/${job.data.id}`);
  await mailer.sendMail(await res.json());
}

new Worker("reminders", remind, {
  connection: { url: process.env.QUEUE_URL },
});
