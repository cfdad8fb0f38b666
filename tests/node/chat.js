// Has a conversation through the AI SDK's own transport and reader, and prints what they made of it.
import { DefaultChatTransport, readUIMessageStream, validateUIMessages } from "ai";

const [url, key, admin] = process.argv.slice(2);
let threadId;
const transport = new DefaultChatTransport({
  api: `${url}/api/threads`,
  headers: { "x-api-key": key },
  prepareSendMessagesRequest: ({ messages }) => ({ body: { threadId, message: messages.at(-1) } }),
});

async function call(path, body, as = key) {
  const reply = await fetch(url + path, { method: body ? "POST" : "GET", headers: { "x-api-key": as }, body: JSON.stringify(body) });
  if (!reply.ok) throw new Error(await reply.text());
  return (await reply.json()).data;
}

async function read(stream, onEach = () => {}) {
  let last;
  for await (last of readUIMessageStream({ stream, terminateOnError: true })) await onEach(last);
  return last;
}

const say = (text) => transport.sendMessages({ messages: [{ id: text, role: "user", parts: [{ type: "text", text }] }] });
const decided = new Set();
let resumed;
const streamed = await read(await say("Hello"), async (message) => {
  threadId = message.metadata.threadId;
  const asked = message.parts.find((part) => part.state === "approval-requested" && !decided.has(part.approval.id));
  if (!asked) return;
  if (!resumed) {
    resumed = read(await transport.reconnectToStream({ chatId: threadId }));
    await call(`/api/threads/${threadId}/steer`, { text: "Gently", messageId: "m2" });
  }
  decided.add(asked.approval.id);
  await call("/api/approvals/decide", { ids: [asked.approval.id], decision: { approve: decided.size === 1 } }, admin);
});
const afterwards = await transport.reconnectToStream({ chatId: threadId });
const failure = await read(await say("Again")).catch((error) => error.message);
const stored = await validateUIMessages({ messages: (await call(`/api/threads/${threadId}`)).messages });
console.log(JSON.stringify({ streamed, resumed: await resumed, afterwards, failure, stored }));
