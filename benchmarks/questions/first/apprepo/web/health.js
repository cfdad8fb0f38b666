const target = process.env["API_BASE"];
const zone = process.env.TZ || "UTC";

module.exports = { target, zone };
