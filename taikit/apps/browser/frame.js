
// The frame's side of the bridge. It has no network: its owner opens the app and makes its calls.

const MOST_OUTCOMES = 2;
const view = element("main", {});
const outcomes = element("div", { class: "outcomes", role: "status" });
const calls = new Map();
let drawn, anchor, callCount = 0;

const tell = message => parent.postMessage(message, "*");

// JSON crosses as text, and an integer that a double would round stays as it was written.
function parse(text) {
  const isRounded = (value, source) => Number.isInteger(value) && !Number.isSafeInteger(value) && /^-?\d+$/.test(source);
  return JSON.parse(text, (_, value, context) => isRounded(value, context?.source) ? JSON.rawJSON(context.source) : value);
}

// Beside whatever was last pressed, since the frame is as tall as its app and may be far from the viewer's eye.
function placeOutcomes() {
  const pressed = document.getElementById(anchor), row = pressed?.closest("tr");
  document.querySelector("tr.told")?.remove();
  if (row) row.after(element("tr", { class: "told" }, element("td", { colspan: row.cells.length }, outcomes)));
  else if (pressed) (pressed.closest("form, .markdown") ?? (pressed.parentNode.matches(".row") ? pressed.parentNode : pressed)).after(outcomes);
  else document.body.append(outcomes);
}

function announce(control) {
  const shown = element("div", {});
  outcomes.prepend(shown);
  [...outcomes.querySelectorAll("[data-ended]")].slice(MOST_OUTCOMES - 1).forEach(old => old.remove());
  anchor = control.id;
  placeOutcomes();
  return shown;
}

function confirmFirst(shown, question, detail, onYes, onNo) {
  const cancel = element("button", { onclick: () => (shown.remove(), onNo?.()) }, "Cancel");
  shown.append(notice("warning", question, element("pre", { tabindex: 0 }, detail),
    element("div", { class: "stack row" }, element("button", { onclick: onYes }, "Confirm"), cancel)));
  cancel.focus();
}

// An address can be made of what only this viewer may read, so one that is not its link's own text is shown first.
function follow(link) {
  const go = () => tell({ type: "link", url: link.title });
  if (link.textContent === link.title) return go();
  const shown = announce(link);
  confirmFirst(shown, "This opens, in a new tab:", link.title, () => (shown.remove(), go()));
}

function act(node, args, button, onDone) {
  const id = ++callCount, shown = announce(button);
  const about = Object.values(node.type === "button" ? args : {}).find(value => typeof value === "string");
  const label = about ? `${node.label} ${about.slice(0, 60)}` : node.label;
  const end = () => {
    button.disabled = false;
    calls.delete(id);
    shown.dataset.ended = "";
  };
  const send = () => {
    shown.replaceChildren(notice("neutral", `${label}: calling ${node.tool}…`));
    tell({ type: "call", id, body: JSON.stringify({ ref: node.tool, args }) });
  };
  button.disabled = true;
  calls.set(id, { label, shown, end, onDone });
  if (node.confirm) confirmFirst(shown, `This calls ${node.tool} in your name, with:`, JSON.stringify(args, null, 2), send, end);
  else send();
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
  call.shown.replaceChildren(notice(tone, `${call.label}: ${words}`,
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
  placeOutcomes();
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
