import { call, envelope, request, send } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { go, href } from "../core/router.js";
import { may, session } from "../core/session.js";
import { events, fold } from "../core/stream.js";
import { action } from "../ui/actions.js";
import { icon } from "../ui/icons.js";
import { pager } from "../ui/list.js";
import { badge, empty, notice, quiet, time } from "../ui/parts.js";
import { reportFailure } from "../ui/toast.js";
import { composer } from "./chat-composer.js";
import { messageView } from "./chat-message.js";

const NEAR_THE_END = 120;

async function threadList(current, signal) {
  const fetchAfter = cursor => envelope("threads.list", { cursor }, signal);
  const first = await fetchAfter();
  const link = ({ id, title, state, updatedAt }) =>
    h(
      "a",
      { href: href("chat", id), "aria-current": id === current && "page", "data-row": true },
      h("span.clamp", title),
      state === "idle" ? quiet(time(updatedAt)) : badge(state),
    );
  const links = h("nav", { "aria-label": "Threads" }, first.data.map(link));
  return [links, first.meta.truncated && pager(first, fetchAfter, more => links.append(...more.map(link)))];
}

/** The messages, which follow their own growth unless the reader has scrolled up. */
function transcript(messages, whenEmpty) {
  const views = new Map();
  const column = h("div.messages", !messages.length && whenEmpty);
  let follows = true;
  const onscroll = () => (follows = node.scrollHeight - node.scrollTop - node.clientHeight < NEAR_THE_END);
  const node = h("div.transcript", { role: "log", "aria-label": "Messages", tabindex: "0", onscroll }, column);
  new ResizeObserver(() => follows && node.scrollTo(0, node.scrollHeight)).observe(column);

  // A turn that is resumed comes again from its beginning, and takes the place of what was stored of it.
  function add(message) {
    const view = messageView({ metadata: {}, ...message });
    whenEmpty.remove();
    views.get(message.id)?.node.remove();
    views.set(message.id ?? view, view);
    column.append(view.node);
    follows = true;
    return view;
  }
  messages.forEach(add);
  return { node, add };
}

/** Draws at most once a frame, however fast the words come. */
async function follow(response, shown, onWait) {
  const changed = new Set();
  let view;
  const flush = () => {
    for (const part of changed) view.update(part);
    changed.clear();
  };
  for await (const event of events(response)) {
    if (event.type === "start") view = shown.add({ id: event.messageId, role: "assistant", parts: [] });
    if (event.type === "data-control")
      shown.node.firstChild.append(notice("plain", "A person has taken this thread over, and will answer here."));
    if (event.type === "tool-approval-request") onWait();
    if (!view) continue;
    if (!changed.size) requestAnimationFrame(flush);
    changed.add(fold(view.message, event));
  }
  flush();
}

export default async function chat({ id: opened, signal }) {
  let id = opened;
  let turn = null;
  const hasModel = session.status.blocks.model;
  const [thread, listed] = await Promise.all([id && call("threads.show", { id }, signal), threadList(id, signal)]);
  const threads = h("div", listed);
  const head = h("header");
  const shown = transcript(
    thread?.messages ?? [],
    !may("threads.send")
      ? empty("lock", "Your role cannot chat", "It can only read the threads that you have.")
      : hasModel
        ? empty(
            "chat",
            "Ask the agent",
            "It checks impact, recalls what you know, and calls tools through the guard. Anything risky waits here for your approval.",
          )
        : empty(
            "chat",
            "No model is set",
            "On the server's machine, run `taikit config set model NAME`. All else in taikit works without one.",
          ),
  );

  const showTitle = title =>
    fill(
      head,
      h("h1.clamp", title),
      id &&
        action(
          "Delete",
          "threads.delete",
          { id },
          { subject: "this thread", look: "small", after: () => go(href("chat")) },
        ),
    );
  const listAgain = () => threadList(id, signal).then(listing => fill(threads, listing), reportFailure);

  function watch(response) {
    writing.setBusy(true);
    turn = follow(response, shown, listAgain)
      .then(listAgain)
      .catch(error => signal.aborted || reportFailure(error))
      .finally(() => {
        turn = null;
        writing.setBusy(false);
      });
  }

  async function say(text, files) {
    if (turn && !files.length && (await call("threads.steer", { id, text })).landed) return;
    await turn;
    const message = { role: "user", parts: [...(text ? [{ type: "text", text }] : []), ...files] };
    const response = await send(request("threads.send", { threadId: id, message }), signal);
    shown.add(message);
    watch(response);
    if (id) return;
    id = response.headers.get("X-Taikit-Thread-Id");
    history.replaceState(null, "", href("chat", id));
    showTitle(text || files[0].filename);
    listAgain();
  }

  const writing = composer(say, () => call("threads.stop", { id }));
  const mayWrite = may("threads.send") && (hasModel || thread?.mode === "manual");
  showTitle(thread?.title ?? "Chat");
  if (thread && thread.state !== "idle") watch(await send(request("threads.stream", { id }), signal));
  return h(
    "div.chat",
    h("div.threads", mayWrite && h("a.button", { href: href("chat") }, icon("plus"), "New thread"), threads),
    h("div.thread", head, shown.node, mayWrite && writing.node),
  );
}
