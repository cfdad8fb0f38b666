import { call } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { href } from "../core/router.js";
import { holds, may } from "../core/session.js";
import { label, sentence } from "../core/words.js";
import { schemaForm } from "../form/form.js";
import { action, editAction, formAction } from "../ui/actions.js";
import { json } from "../ui/code.js";
import { confirm } from "../ui/dialog.js";
import { impactOf } from "../ui/approval.js";
import { list, twoLines } from "../ui/list.js";
import { page, recordPage } from "../ui/page.js";
import { badge, button, card, code, disclosure, notice, padded, properties, prose, quiet } from "../ui/parts.js";

const RISKS = [["", "Any risk"], "read", "write", "destructive"];

export default async function tools(route) {
  const [guard, catalog] = await Promise.all([
    call("guard.status", {}, route.signal),
    list(route, {
      operation: ({ query }) => (query ? "tools.search" : "tools.list"),
      filters: [
        { name: "query", title: "Search the tools", search: true },
        { name: "risk", title: "Risk", options: RISKS },
        { name: "source", title: "Source" },
      ],
      link: tool => href("tools/catalog", tool.name),
      columns: {
        Tool: tool => twoLines(code(tool.name), tool.description),
        Risk: tool => [badge(tool.risk), tool.confirmEach && badge("always asks")],
        Source: tool => tool.source,
      },
      nothing: ["tools", "No tools", "Import an OpenAPI document or an MCP server, and its operations become tools."],
    }),
  ]);
  const actions = [
    guard.frozen
      ? action("Unfreeze", "guard.unfreeze")
      : formAction("Freeze", "guard.freeze", { title: "Freeze all calls" }),
    formAction("Import", "tools.import", {
      look: "primary",
      first: ["source", "name", "mcp", "apiKey"],
      without: ["dryRun"],
      done: "Imported",
    }),
  ];
  return page(
    route,
    { actions },
    h("div.stack", guard.frozen && notice("bad", h("strong", "Every call is blocked. "), guard.reason), catalog),
  );
}

function rulingView({ decision, step, reason, steps, ...call }) {
  const passed = steps.filter(each => each.step !== step);
  return card(
    ["The guard's decision", badge(decision)],
    padded(
      h(
        "ol.steps",
        passed.map(each => h("li", h("span", label(each.step)), quiet(prose(each.reason)))),
        h("li.decides", h("strong", label(step)), h("span", prose(reason))),
      ),
      impactOf(call),
    ),
  );
}

function outcomeView({ status, output, error, reason, toolkit, replayed }) {
  const told =
    {
      ok: () => json(output),
      "pending-approval": () =>
        h("p", "It waits for a person other than you, in their ", h("a", { href: href("inbox") }, "inbox"), "."),
      "connect-required": () =>
        h(
          "p",
          `It needs a credential for ${toolkit}: add one under `,
          h("a", { href: href("tools/connections") }, "Connections"),
          ".",
        ),
    }[status] ?? (() => [h("p", prose(sentence(error?.message ?? reason ?? status))), output != null && json(output)]);
  return card(["Result", badge(status), replayed && badge("replayed")], padded(told()));
}

export async function detail(route) {
  const name = route.id;
  const tool = await call("tools.show", { name }, route.signal);
  const [ruling, outcome] = [h("div"), h("div", { role: "status" })];
  const explain = async args => fill(ruling, rulingView(await call("guard.explain", { name, args })));
  const run = async args => {
    fill(outcome);
    await explain(args);
    if (
      tool.risk === "destructive" &&
      !(await confirm(`Call ${name}?`, [h("p", "This tool is destructive."), json(args)], "Call"))
    )
      return;
    fill(outcome, outcomeView(await call("tools.call", { name, args })));
  };
  const mayCall = may("tools.call") && (holds("tools:call") || tool.risk === "read");
  const form = schemaForm({
    schema: tool.inputSchema,
    prefix: "args",
    submit: mayCall && "Call",
    onsubmit: mayCall ? run : explain,
    buttons: button("Ask the guard", () => form.attempt(explain)),
  });
  // A decision is about the arguments that it was asked for.
  form.node.addEventListener("input", () => fill(ruling));
  return recordPage(
    route,
    {
      title: name,
      badges: badge(tool.risk),
      lead: tool.description,
      actions: editAction("tools.edit", { name }, tool),
      aside: [
        properties({
          Source: tool.source,
          Asks: tool.confirmEach && "Every time",
          Filter: code(tool.filter),
          "In use by": may("impact") && h("a", { href: href("impact", { subject: name }) }, "See its impact"),
        }),
        disclosure("Input schema", json(tool.inputSchema)),
        tool.outputSchema && disclosure("Output schema", json(tool.outputSchema)),
      ],
    },
    card("Try it", padded(form.node)),
    outcome,
    ruling,
  );
}
