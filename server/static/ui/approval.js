// A call that waits for a person: what it is, what it would break, and the decision.
import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { reloadWaiting } from "../core/waiting.js";
import { sentence } from "../core/words.js";
import { json } from "./code.js";
import { consequences } from "./hits.js";
import { icon } from "./icons.js";
import { badge, button, padded, quiet, select, time } from "./parts.js";
import { toast } from "./toast.js";

const REACHES = [
  ["", "Just this once"],
  ["exact", "Remember for these arguments"],
  ["tool", "Remember for this tool"],
];
const DURATIONS = [
  ["1h", "for an hour"],
  ["1d", "for a day"],
  ["7d", "for a week"],
  ["30d", "for 30 days"],
  ["standing", "until revoked"],
];

export function approvalCard(asked, onDecided) {
  const duration = Object.assign(select("For how long", DURATIONS, "30d"), { hidden: true });
  const reach = select("Remember", REACHES, "", () => (duration.hidden = !reach.value));
  const decide = approve => async () => {
    const remember = reach.value ? { reach: reach.value, duration: duration.value } : undefined;
    await call("approvals.decide", { ids: [asked.id], decision: { approve, remember } });
    toast(`${approve ? "Approved" : "Denied"} ${asked.tool}`);
    onDecided?.(approve);
    await reloadWaiting();
  };
  const who = asked.viaName ? `${asked.viaName} (${asked.principal})` : asked.principal;
  const wish = asked.grantSetId ? "asks for a standing grant" : `asks by ${asked.door}`;
  return h(
    "article.card.ask",
    { "aria-label": `Approval of ${asked.tool}`, "data-row": true, tabindex: "-1" },
    h(
      "header",
      icon("shield"),
      h("h2", h("code", asked.tool)),
      badge(asked.risk),
      quiet(who, " ", wish),
      h("span.quiet.push", "expires ", time(asked.expiresAt)),
    ),
    padded(
      h("p", asked.description, " ", quiet(sentence(asked.reason), ".")),
      Object.keys(asked.args).length > 0 && json(asked.args),
      consequences(asked.impact),
    ),
    h(
      "footer",
      !asked.grantSetId && [reach, duration],
      h("div.buttons", button("Deny", decide(false), "danger"), button("Approve", decide(true), "primary")),
    ),
  );
}
