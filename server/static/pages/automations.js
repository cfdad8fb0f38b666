import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { go, href, refresh } from "../core/router.js";
import { holds, may, session } from "../core/session.js";
import { absolute, counted } from "../core/words.js";
import { action, editAction, formAction } from "../ui/actions.js";
import { block, json, jsonText } from "../ui/code.js";
import { dialog, showSecret } from "../ui/dialog.js";
import { list, table, twoLines } from "../ui/list.js";
import { page, recordPage } from "../ui/page.js";
import { badge, card, code, padded, properties, quiet, status, time } from "../ui/parts.js";
import { toast } from "../ui/toast.js";
import { RUNS, showRun } from "./runs.js";

const FIRST = [
  "name",
  "when",
  "task",
  "when.cron",
  "when.topic",
  "task.steps",
  "task.goal",
  "task.steps.id",
  "task.steps.tool",
  "task.steps.args",
  "task.steps.argsExpr",
];

const mayChange = ({ ownerId }) => ownerId === session.identity.principal.id || holds("automations:manage");
const armed = automation => status(automation.armed ? "armed" : "disarmed");
const source = expression => (typeof expression === "string" ? expression : expression && jsonText(expression, 0));

function trigger({ when }) {
  const kind = ["cron", "every", "at", "topic", "webhook"].find(each => when[each]);
  return kind && [quiet(kind, " "), code(when[kind])];
}

function mentionGrants({ missing }) {
  if (missing?.length) toast(`It waits for ${counted(missing.length, "grant")}, in the inbox`);
}

async function saved(automation) {
  mentionGrants(automation);
  await go(href("automations/all", automation.id));
  if (automation.webhookSecret) await showSecret("Its webhook secret", automation.webhookSecret);
}

export default async function automations(route) {
  const add = formAction("New automation", "automations.add", {
    look: "primary",
    first: FIRST,
    submit: "Create",
    after: saved,
  });
  return page(
    route,
    { actions: add },
    await list(route, {
      operation: "automations.list",
      link: each => href("automations/all", each.id),
      columns: {
        Name: each => twoLines(each.name, each.description),
        State: armed,
        When: trigger,
        Next: each => time(each.nextRunAt),
        "Last run": each => each.lastRun && status(each.lastRun),
      },
      actions: each =>
        mayChange(each) && action("Run", "automations.run", { id: each.id }, { look: "small", after: showRun }),
      nothing: [
        "automations",
        "No automations",
        "An automation calls tools on a schedule or a webhook, and stops to ask when a step needs a person.",
      ],
    }),
  );
}

function step(each) {
  const hasArgs = Object.keys(each.args ?? {}).length > 0;
  return h(
    "li",
    h("div.line", h("strong", each.id), h("a", { href: href("tools/catalog", each.tool) }, code(each.tool))),
    properties({
      If: code(source(each.if)),
      "For each": code(source(each.forEach)),
      Arguments: hasArgs && code(jsonText(each.args, 0)),
      Computed: code(source(each.argsExpr)),
    }),
  );
}

function showPlan({ fires, steps }) {
  const columns = {
    Step: each => twoLines(`${each.id} · ${each.tool}`, each.reason),
    Decision: each => badge(each.decision),
  };
  dialog(
    "Dry run",
    fires ? card(null, table(steps, { columns })) : h("p", "Its condition says no, so it would not fire."),
  );
}

export async function detail(route) {
  const automation = await call("automations.show", { id: route.id }, route.signal);
  const { id, name, task, when } = automation;
  const isScheduled = automation.nextRunAt && mayChange(automation) && may("automations.dry-run");
  const [runs, plan] = await Promise.all([
    list(route, { ...RUNS, input: { automationId: id, limit: 10 } }),
    isScheduled && call("automations.dry-run", { id }, route.signal).catch(() => null),
  ]);
  const firings = plan?.next ?? [automation.nextRunAt].filter(Boolean);
  // A delivery brings an event, so running by hand asks for one.
  const start = (text, operation, after) =>
    when.topic || when.webhook
      ? formAction(text, operation, { fixed: { id }, after })
      : action(text, operation, { id }, { after });
  const afterArming = result => refresh().then(() => mentionGrants(result));
  return recordPage(
    route,
    {
      title: name,
      badges: armed(automation),
      lead: automation.description,
      actions: mayChange(automation) && [
        start("Run", "automations.run", showRun),
        start("Dry run", "automations.dry-run", showPlan),
        automation.armed
          ? action("Disarm", "automations.disable", { id })
          : action("Arm", "automations.enable", { id }, { after: afterArming }),
        editAction("automations.edit", { id }, automation, { first: FIRST, after: saved }),
        action(
          "Delete",
          "automations.delete",
          { id },
          { subject: name, done: "Deleted", after: () => go(href("automations/all")) },
        ),
      ],
      aside: properties({
        When: trigger(automation),
        Condition: code(source(when.condition)),
        Timezone: automation.timezone,
        "Next firings": firings.length > 0 && firings.map(at => h("div", absolute(at))),
        Address: code(automation.url),
        Overlap: automation.overlap,
        Owner: automation.owner,
        "Disarmed by": automation.disarmedBy,
        Changed: time(automation.updatedAt),
      }),
    },
    task.goal
      ? card("Goal", typeof task.goal === "string" ? block(task.goal) : json(task.goal))
      : card("Steps", padded(h("ol.timeline", task.steps.map(step)))),
    h("h2", "Runs"),
    runs,
  );
}
