import { call } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { absolute, counted, number } from "../core/words.js";
import { list } from "../ui/list.js";
import { page } from "../ui/page.js";
import { card, code, problem, quiet, status, time } from "../ui/parts.js";

const SINCE = [
  ["", "All time"],
  ["1h", "Last hour"],
  ["1d", "Last day"],
  ["7d", "Last week"],
  ["30d", "Last 30 days"],
];
const UNTROUBLED = ["ok", "started", "pending-approval"];

function buckets({ start, end, bucketSeconds, counts }) {
  const indexOf = at => (Date.parse(at) - Date.parse(start)) / 1000 / bucketSeconds;
  const all = Array.from({ length: indexOf(end) }, (_, index) => ({
    at: Date.parse(start) + index * bucketSeconds * 1000,
    fine: 0,
    refused: 0,
  }));
  for (const { at, outcome, count } of counts)
    all[indexOf(at)][UNTROUBLED.includes(outcome) ? "fine" : "refused"] += count;
  return all;
}

function chart(tally) {
  const all = buckets(tally);
  const [start, end] = [tally.start, tally.end].map(Date.parse);
  const most = Math.max(...all.map(({ fine, refused }) => fine + refused));
  const piece = (tone, count) => count > 0 && h(`span.${tone}`, { style: { height: `${(100 * count) / most}%` } });
  const bar = ({ at, fine, refused }) =>
    h(
      "div",
      { title: `${absolute(at)}: ${fine} done, ${refused} refused or failed` },
      piece("bad", refused),
      piece("accent", fine),
    );
  const refusals = all.reduce((sum, each) => sum + each.refused, 0);
  const stamp = at =>
    h("span", new Date(at).toLocaleString([], { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" }));
  return card(
    [
      counted(tally.total, "event"),
      h("span.status.accent.push", `${number(tally.total - refusals)} done`),
      h("span.status.bad", `${number(refusals)} refused or failed`),
    ],
    h(
      "div.chart",
      { role: "img", "aria-label": `Events over time, at most ${most} in one bar` },
      h("div.scale", h("span", number(most)), h("span", "0")),
      h("div.bars", all.map(bar)),
      h("div.axis", stamp(start), stamp((start + end) / 2), stamp(end)),
    ),
  );
}

/** The table does not wait for the chart, whose room is kept. */
function above(filters, signal) {
  const holder = h("div.chart-room");
  call("activity-counts", filters, signal)
    .then(chart)
    .catch(problem)
    .then(content => fill(holder, content));
  return holder;
}

export default async function activity(route) {
  return page(
    route,
    { lead: "Every change and every refusal, newest first." },
    await list(route, {
      operation: "activity",
      above,
      filters: [
        { name: "since", title: "Period", options: SINCE },
        { name: "principal", title: "Principal" },
        { name: "operation", title: "Operation" },
        { name: "outcome", title: "Outcome" },
        { name: "key", title: "Key ID" },
      ],
      columns: {
        Operation: event => [code(event.operation), " ", quiet(event.target)],
        Outcome: event => status(event.outcome),
        Who: event => event.principal ?? quiet("unknown"),
        Door: event => quiet(event.door),
        When: event => quiet(time(event.at)),
      },
      nothing: [
        "activity",
        "Nothing has happened yet",
        "Changes and refusals are recorded here, whichever door they came through.",
      ],
    }),
  );
}
