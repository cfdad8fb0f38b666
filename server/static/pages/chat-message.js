// One message of a thread. Each part is drawn again only when it changes, so an approval keeps what was chosen in it.
import { call } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { counted, sentence } from "../core/words.js";
import { approvalCard } from "../ui/approval.js";
import { json, jsonText } from "../ui/code.js";
import { icon } from "../ui/icons.js";
import { markdown } from "../ui/markdown.js";
import { badge, code, disclosure, notice, prose } from "../ui/parts.js";

const STATES = {
  "input-available": "running",
  "approval-requested": "waiting",
  "approval-responded": "running",
  "output-available": "ok",
  "output-error": "error",
  "output-denied": "denied",
};

function approval({ id }) {
  const holder = h("div");
  const waits = why => notice("warn", "It waits for someone who may approve it. ", why && prose(`${sentence(why)}.`));
  call("approvals.show", { id }).then(
    ({ state, request, refusal }) =>
      state === "pending" && fill(holder, refusal ? waits(refusal) : approvalCard(request, () => fill(holder))),
    () => fill(holder, waits()),
  );
  return holder;
}

function toolCall(part) {
  const summary = h(
    "span.line",
    code(part.toolName),
    h("span.quiet.clamp", jsonText(part.input, 0).slice(0, 200)),
    h("span.push", badge(STATES[part.state])),
  );
  const details = disclosure(
    summary,
    json(part.input),
    part.errorText && notice("bad", part.errorText),
    part.output !== undefined && json(part.output),
  );
  details.classList.add("call");
  return [details, part.state === "approval-requested" && approval(part.approval)];
}

function partView(part, role) {
  switch (part.type) {
    case "text":
      return role === "user" ? h("p.said", part.text) : markdown(part.text);
    case "reasoning":
      return disclosure("Reasoning", h("p.quiet.text", part.text));
    case "steering-message":
      return h(
        "p.said",
        part.parts.map(each => each.text),
      );
    case "file":
      return h("p.said.line", icon("file"), part.filename ?? "A file");
    case "dynamic-tool":
      return toolCall(part);
    default:
      return null;
  }
}

function ending({ error, usage, model, operator, finishReason }) {
  const told = [
    operator ? `Written by ${operator}` : model,
    usage && counted(usage.inputTokens + usage.outputTokens, "token"),
  ].filter(Boolean);
  return [
    error && notice("warn", prose(sentence(error))),
    (finishReason || operator) && h("p.quiet.fine", told.join(" · ")),
  ];
}

export function messageView(message) {
  const holders = new Map();
  const [parts, end] = [h("div.stack.tight"), h("div.stack.tight")];
  const update = part => {
    if (part && !holders.has(part)) holders.set(part, parts.appendChild(h("div.stack.tight")));
    if (part) fill(holders.get(part), partView(part, message.role));
    else fill(end, ending(message.metadata));
  };
  message.parts.forEach(update);
  update();
  return {
    message,
    update,
    node: h("article.message.stack.tight", { "aria-label": message.role === "user" ? "You" : "The agent" }, parts, end),
  };
}
