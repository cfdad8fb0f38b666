import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { isSame } from "../core/json.js";
import { go, href, refresh } from "../core/router.js";
import { every } from "../core/timing.js";
import { counted, duration } from "../core/words.js";
import { action, formAction } from "../ui/actions.js";
import { json } from "../ui/code.js";
import { list } from "../ui/list.js";
import { page, recordPage } from "../ui/page.js";
import { card, code, disclosure, notice, padded, properties, quiet, status, time, toneOf } from "../ui/parts.js";

const STATUSES = [
  ["", "Any status"],
  "ok",
  "error",
  "running",
  "waiting",
  "queued",
  "stopped",
  "interrupted",
  "missed",
];
const UNDER_WAY = ["queued", "running", "waiting"];

const took = ({ durationMs }) => (durationMs == null ? null : duration(durationMs));

export const showRun = ({ runId }) => go(href("automations/runs", runId));

export const RUNS = {
  operation: "runs.list",
  link: run => href("automations/runs", run.id),
  columns: {
    Automation: run => run.name,
    Status: run => status(run.status),
    Trigger: run => run.trigger.kind,
    Took: took,
    Started: run => quiet(time(run.createdAt)),
  },
  nothing: ["clock", "No runs yet", "Each firing is listed here, with what each step was given and gave."],
};

export default async function runs(route) {
  return page(
    route,
    {},
    await list(route, { ...RUNS, filters: [{ name: "status", title: "Status", options: STATUSES }] }),
  );
}

/** Where a step lies in the run's whole time. */
function bar({ startedMs, finishedMs }, run) {
  const latest = Math.max(1, ...run.steps.map(step => step.finishedMs ?? step.startedMs ?? 0));
  const whole = Math.max(latest, run.durationMs ?? Date.now() - Date.parse(run.startedAt));
  const share = at => (100 * (at ?? whole)) / whole;
  const left = Math.min(99, share(startedMs));
  return h("div.track", h("span", { style: { left: `${left}%`, width: `${Math.max(1, share(finishedMs) - left)}%` } }));
}

const stepView = run => step =>
  h(
    `li.${toneOf(step.status)}`,
    h(
      "div.line",
      h("strong", step.id, step.index != null && ` [${step.index}]`),
      code(step.tool),
      quiet(step.status),
      step.attempts > 1 && quiet(counted(step.attempts, "attempt")),
      step.finishedMs != null && h("span.quiet.push", duration(step.finishedMs - (step.startedMs ?? step.finishedMs))),
    ),
    step.startedMs != null && bar(step, run),
    step.error && notice("bad", step.error),
    step.args && disclosure("Arguments", json(step.args)),
    step.output != null && disclosure("Output", json(step.output)),
  );

/** Only a write whose outcome is unknown needs a decision first. */
const resumption = ({ id, steps }) =>
  steps.some(step => step.status === "unknown")
    ? formAction("Resume", "runs.resume", { fixed: { id }, after: showRun })
    : action("Resume", "runs.resume", { id }, { after: showRun });

export async function detail(route) {
  const { id, signal } = route;
  const run = await call("runs.show", { id }, signal);
  const isUnderWay = UNDER_WAY.includes(run.status);
  if (isUnderWay)
    every(
      run.status === "waiting" ? 2000 : 500,
      signal,
      async () => isSame(run, await call("runs.show", { id }, signal)) || refresh(),
    );
  return recordPage(
    route,
    {
      title: run.name,
      badges: status(run.status),
      lead: run.id,
      actions: [
        isUnderWay &&
          action(
            "Stop",
            "runs.stop",
            { id },
            { subject: "this run", warning: "What its steps have done stays done.", look: "danger" },
          ),
        ["error", "interrupted"].includes(run.status) && run.startedAt && resumption(run),
        !isUnderWay && action("Rerun", "runs.rerun", { id }, { after: showRun }),
      ],
      aside: [
        properties({
          Automation: h("a", { href: href("automations/all", run.automationId) }, run.name),
          Trigger: [run.trigger.kind, run.trigger.name].filter(Boolean).join(" "),
          Owner: run.owner,
          Started: time(run.startedAt),
          Took: took(run),
        }),
        run.event != null && disclosure("Event", json(run.event)),
      ],
    },
    run.error && notice("bad", run.error),
    run.waitingFor && notice("warn", "It waits for a person, in the ", h("a", { href: href("inbox") }, "inbox"), "."),
    card(
      "Timeline",
      padded(run.steps.length ? h("ol.timeline", run.steps.map(stepView(run))) : quiet("No step has begun.")),
    ),
  );
}
