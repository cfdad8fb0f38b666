import { call, latest } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { keepInAddress } from "../core/router.js";
import { debounced } from "../core/timing.js";
import { counted, number } from "../core/words.js";
import { operationForm } from "../form/operation.js";
import { block } from "../ui/code.js";
import { page } from "../ui/page.js";
import { card, copyButton, notice, padded, quiet } from "../ui/parts.js";

const BUDGET = { min: 100, max: 8000, step: 100, start: 2000 };
const NAMED = ["query", "project", "agent", "machine"];

function preview({ text, facts, recentSessions, relatedDocs, droppedItems, tokens }, budget) {
  const { returned, indexed, dropped } = facts.meta;
  const held = [
    `${counted(returned, "fact")} in full`,
    `${number(indexed)} in short`,
    counted(recentSessions.data.length, "session"),
    counted(relatedDocs.data.length, "doc"),
  ];
  return [
    h(
      "div.stack.tight",
      h("p", h("strong", number(tokens)), ` of ${counted(budget, "token")} spent`),
      h("div.track.accent", h("span", { style: { width: `${(100 * tokens) / budget}%` } })),
    ),
    droppedItems.length > 0 &&
      notice(
        "warn",
        `Over the budget, and left out: ${droppedItems.join(", ")}`,
        dropped > droppedItems.length ? ` and ${number(dropped - droppedItems.length)} more.` : ".",
      ),
    card(["What an agent is told", quiet(held.join(" · ")), h("span.push", copyButton(text))], block(text)),
  ];
}

export default async function brief(route) {
  const { query, signal } = route;
  const shown = h("div.stack");
  const nextSignal = latest(signal);
  const figure = h("output");
  const budget = h("input", {
    type: "range",
    id: "budget",
    min: BUDGET.min,
    max: BUDGET.max,
    step: BUDGET.step,
    value: query.get("budget") ?? BUDGET.start,
  });

  async function show(input) {
    const most = Number(budget.value);
    fill(figure, counted(most, "token"));
    fill(shown, preview(await call("brief", { ...input, budget: most, format: "markdown" }, nextSignal()), most));
  }

  const values = Object.fromEntries([...query].filter(([name]) => NAMED.includes(name)));
  const form = await operationForm("brief", {
    without: ["budget", "format", "cwd"],
    first: NAMED,
    values,
    onsubmit: show,
  });
  const oninput = debounced(() =>
    form.attempt(input => {
      signal.throwIfAborted();
      keepInAddress({ ...Object.fromEntries(NAMED.map(name => [name, input[name]])), budget: budget.value });
      return show(input);
    }),
  );
  await form.attempt(show);
  const controls = padded(
    h("div.field", h("div.line", h("label", { for: "budget" }, "Budget"), h("span.push", figure)), budget),
    form.node,
  );
  return page(route, {}, h("div.with-aside.leading", h("div.card", { oninput }, controls), shown));
}
