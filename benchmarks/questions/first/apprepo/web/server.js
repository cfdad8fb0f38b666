const express = require("express");
const { createClient } = require("redis");

const app = express();
const upstream = process.env.API_BASE;
const logins = createClient({ socket: { host: "sessions" } });

app.get("/logo", (req, res) => {
  res.redirect(`https://${process.env.ASSET_HOST}/logo.png`);
});
app.get("/tickets", async (req, res) => {
  const reply = await fetch(`${upstream}/tickets`);
  res.json(await reply.json());
});
app.listen(3000);
