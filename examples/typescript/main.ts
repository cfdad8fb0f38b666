import { all, connect, ok, TaikitError } from "./client.js";

const kit = connect(process.env.TAIKIT_URL ?? "http://127.0.0.1:8000", process.env.TAIKIT_API_KEY ?? "");

const answer = await ok(kit.POST("/api/impact", { body: { subject: "2222" } }));
console.log(answer.meta.verdict);
for (const hit of answer.data) console.log(`${hit.path}:${hit.line} in ${hit.within}`);

for (const fact of ["Port 2222 is Gitea's SSH", "Backups run at 02:00"]) {
  await ok(kit.POST("/api/facts", { body: { fact } }));
}
const facts = all((cursor) => ok(kit.GET("/api/facts", { params: { query: { cursor, limit: 1 } } })));
for await (const { fact } of facts) console.log(fact);

try {
  // @ts-expect-error: a subject is text. The compiler refuses this, and so does the server.
  await ok(kit.POST("/api/impact", { body: { subject: 2222 } }));
} catch (error) {
  if (!(error instanceof TaikitError)) throw error;
  console.log(error.status, error.failure.code, error.message);
}
