import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { href } from "../core/router.js";
import { action, formAction } from "../ui/actions.js";
import { spelledOut } from "../ui/code.js";
import { diffView } from "../ui/history.js";
import { list } from "../ui/list.js";
import { page } from "../ui/page.js";
import { card, code, notice, padded, quiet, tags, time } from "../ui/parts.js";

const AGAINST = { approved: "the approved version", baseline: "its baseline", nothing: "nothing" };

export default async function reviews(route) {
  return page(
    route,
    {},
    await list(route, {
      operation: "apps.review-queue",
      link: each => href("apps/all", each.appId),
      columns: {
        App: each => each.name,
        "Remix of": each => code(each.component),
        By: each => each.author,
        Submitted: each => quiet(time(each.submittedAt)),
      },
      nothing: [
        "check",
        "Nothing waits for review",
        "A remix of a baseline that is marked for review is served only once someone has approved it here.",
      ],
    }),
  );
}

/** Either decision carries the hash of the version that is shown. */
export async function reviewCard(id, signal) {
  const { version, versionHash, against, newTools, diff } = await call("apps.ship-diff", { id }, signal);
  const marked = spelledOut(diff)
    .split("\n")
    .slice(2)
    .map(line => (line.startsWith("@@") ? [" ", "…"] : [line[0], line.slice(1)]));
  const decisions = [
    formAction("Reject", "apps.reject-review", { fixed: { id, versionHash }, look: "danger", done: "Rejected" }),
    action("Approve", "apps.approve-review", { id, versionHash }, { look: "primary", done: "Approved" }),
  ].filter(Boolean);
  return card(
    [`Version ${version} waits for review`, quiet(`compared with ${AGAINST[against]}`)],
    padded(
      newTools.length > 0 && notice("warn", "It can newly call ", tags(newTools)),
      marked.length ? diffView(marked) : quiet("Nothing differs."),
    ),
    decisions.length > 0 && h("footer", h("div.buttons", decisions)),
  );
}
