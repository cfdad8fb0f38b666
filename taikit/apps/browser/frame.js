
// The frame's side of the bridge. It has no network: its owner opens the app and makes its calls.

const MOST_OUTCOMES = 4;
const view = element("main", {});
const outcomes = element("div", { class: "outcomes", role: "status" });
const calls = new Map();
let drawn, callCount = 0;

const tell = message => parent.postMessage(message, "*");

// JSON crosses as text, and an integer that a double would round stays as it was written.
function parse(text) {
  const isRounded = (value, source) => Number.isInteger(value) && !Number.isSafeInteger(value) && /^-?\d+$/.test(source);
  return JSON.parse(text, (_, value, context) => isRounded(value, context?.source) ? JSON.rawJSON(context.source) : value);
}

function act(node, args, button, onDone) {
  const id = ++callCount, shown = element("div", {});
  const end = () => {
    button.disabled = false;
    calls.delete(id);
    shown.dataset.ended = "";
  };
  const send = () => {
    shown.replaceChildren(notice("neutral", `${node.label}: calling ${node.tool}…`));
    tell({ type: "call", id, body: JSON.stringify({ ref: node.tool, args }) });
  };
  button.disabled = true;
  calls.set(id, { node, shown, end, onDone });
  outcomes.prepend(shown);
  [...outcomes.querySelectorAll("[data-ended]")].slice(MOST_OUTCOMES - 1).forEach(old => old.remove());
  if (!node.confirm) return send();
  const cancel = element("button", { onclick: () => (end(), shown.remove()) }, "Cancel");
  shown.append(notice("warning", `This calls ${node.tool} in your name, with:`,
    element("pre", { tabindex: 0 }, JSON.stringify(args, null, 2)),
    element("div", { class: "stack row" }, element("button", { onclick: send }, "Confirm"), cancel)));
  cancel.focus();
}

function showOutcome({ id, text }) {
  const call = calls.get(id), reply = parse(text);
  if (!call) return;
  const outcome = reply.data?.outcome ?? reply.data ?? { reason: reply.error };
  const ended = { declined: "it was denied", expired: "nobody decided in time" }[outcome.state];
  const [tone, words] = outcome.status === "pending-approval" ? ["warning", `waiting for approval (${outcome.approvalId})`]
    : outcome.status !== "ok" ? ["bad", ended ?? outcome.error?.message ?? outcome.reason]
    : ["good", outcome.replayed ? "not run again: this is what the approved call gave" : "done"];
  const output = typeof outcome.output === "string" ? outcome.output : JSON.stringify(outcome.output ?? undefined, null, 2);
  call.shown.replaceChildren(notice(tone, `${call.node.label}: ${words}`,
    output ? element("pre", { tabindex: 0 }, output.slice(0, 20000)) : null));
  if (tone !== "warning") call.end();
  if (tone === "good") {
    call.onDone?.();
    drawn = undefined;
  }
}

function showSurface({ text, scheme, font }) {
  Object.assign(document.documentElement.style, { colorScheme: scheme, fontFamily: font });
  if (text === drawn) return;
  drawn = text;
  const { id, selectionStart, selectionEnd } = document.activeElement;
  view.replaceChildren(draw(parse(text).data.view, "view"));
  const focused = document.hasFocus() && document.getElementById(id);
  if (focused) focused.focus();
  if (focused && selectionStart != null) focused.setSelectionRange(selectionStart, selectionEnd);
}

addEventListener("message", ({ source, data }) => {
  if (source === parent) ({ surface: showSurface, outcome: showOutcome })[data.type]?.(data);
});
document.body.append(view, outcomes);
new ResizeObserver(() => tell({ type: "height", height: Math.ceil(document.body.getBoundingClientRect().height) })).observe(document.body);
tell({ type: "ready" });
