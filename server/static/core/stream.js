// Reads server-sent events, and folds the AI SDK's UI message stream into a message.
import { parseJson } from "./json.js";

export async function* events(response) {
  if (response.status === 204) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data: {")) yield parseJson(line.slice(6));
  }
}

/** Changes the message, and gives the part that changed, if any did. */
export function fold(message, event) {
  const { parts } = message;
  const added = part => parts[parts.push(part) - 1];
  const ofCall = changes => {
    const part = parts.findLast(each => each.toolCallId === event.toolCallId);
    return part && Object.assign(part, changes);
  };
  Object.assign(message.metadata, event.messageMetadata);
  switch (event.type) {
    case "text-start":
    case "reasoning-start":
      return added({ type: event.type.split("-")[0], id: event.id, text: "" });
    case "text-delta":
    case "reasoning-delta": {
      const part = parts.findLast(each => each.id === event.id);
      return part && Object.assign(part, { text: part.text + event.delta });
    }
    case "steering-message":
      return added(event);
    case "tool-input-available":
    case "tool-input-error":
      return added({ ...event, type: "dynamic-tool", state: event.errorText ? "output-error" : "input-available" });
    case "tool-approval-request":
      return ofCall({ state: "approval-requested", approval: { id: event.approvalId } });
    case "tool-approval-response": {
      const part = parts.findLast(each => each.approval?.id === event.approvalId);
      return part && Object.assign(part, { state: "approval-responded" });
    }
    case "tool-output-available":
    case "tool-output-error":
    case "tool-output-denied":
      return ofCall({ state: event.type.slice(5), output: event.output, errorText: event.errorText });
    default:
      return undefined;
  }
}
