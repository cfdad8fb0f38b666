// A call that waits for a person: what it is, what it would break, and the decision.
import { call } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { reloadWaiting } from "../core/waiting.js";
import { sentence } from "../core/words.js";
import { json, spelledOut } from "./code.js";
import { consequences } from "./hits.js";
import { icon } from "./icons.js";
import { badge, button, notice, padded, quiet, select, time } from "./parts.js";
import { toast } from "./toast.js";

const REACHES = [
  ["", "Just this call"],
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

export const impactOf = ({ impact, impactIsPartial }) => [
  consequences(impact),
  impactIsPartial && notice("warn", "Not all of its arguments were looked up. They may have dependents."),
];

export function approvalCard(asked, onDecided) {
  let shown = asked;
  const impact = h("div.stack.tight", impactOf(asked));

  /** A card may have been open for hours, and files change meanwhile. */
  async function impactHasChanged() {
    if (!shown.impact.length) return false;
    const { request } = await call("approvals.show", { id: asked.id });
    if (!request || request.summary === shown.summary) return false;
    shown = request;
    const warning = notice("warn", "Its impact has changed, so it is not approved yet. Look again.");
    fill(impact, Object.assign(warning, { role: "alert" }), impactOf(request));
    return true;
  }

  const duration = Object.assign(select("For how long", DURATIONS, "30d"), { hidden: true });
  const reach = select("Remember", REACHES, "", () => (duration.hidden = !reach.value));
  const decide = approve => async () => {
    if (approve && (await impactHasChanged())) return;
    const remember = reach.value ? { reach: reach.value, duration: duration.value } : undefined;
    await call("approvals.decide", { ids: [asked.id], decision: { approve, remember } });
    const stands =
      approve || remember || asked.grantSetId ? "" : ". That call stays blocked until its denial is lifted";
    toast(`${approve ? "Approved" : "Denied"} ${asked.tool}${stands}`);
    onDecided?.(approve);
    await reloadWaiting();
  };
  const who = asked.viaName ? `${asked.viaName} (${asked.principal})` : asked.principal;
  const reason = `${spelledOut(sentence(asked.reason))}.`;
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
      h("div", h("p", asked.description), !asked.grantSetId && h("p.quiet", reason)),
      // A grant's `args` are those of one step. Its reason has every step's, and what is computed.
      asked.grantSetId ? notice("warn", reason) : Object.keys(asked.args).length > 0 && json(asked.args),
      impact,
    ),
    h(
      "footer",
      !asked.grantSetId && [reach, duration],
      h("div.buttons", button("Deny", decide(false), "danger"), button("Approve", decide(true), "primary")),
    ),
  );
}
