import { h } from "../core/dom.js";
import { action } from "../ui/actions.js";
import { jsonText } from "../ui/code.js";
import { list, twoLines } from "../ui/list.js";
import { page } from "../ui/page.js";
import { badge, code, quiet, time } from "../ui/parts.js";

export default async function grants(route) {
  const [granted, denied] = await Promise.all([
    list(route, {
      operation: "grants.list",
      columns: {
        Tool: grant => code(grant.tool),
        Covers: grant => badge(grant.reach === "tool" ? "any arguments" : "one call"),
        For: grant => grant.principal,
        Expires: grant => quiet(time(grant.expiresAt) ?? "never"),
      },
      actions: ({ id, tool }) =>
        action(
          "Revoke",
          "grants.revoke",
          { id },
          { subject: `the grant of ${tool}`, warning: "Its calls will ask again.", look: "small", done: "Revoked" },
        ),
      nothing: ["shield", "No grants", "Remember an approval, and such calls run without asking."],
    }),
    list(route, {
      operation: "approvals.list",
      input: { denials: true, skipImpact: true },
      columns: {
        Call: each => twoLines(code(each.tool), jsonText(each.args, 0)),
        For: each => each.principal,
        Asked: each => quiet(time(each.createdAt)),
      },
      actions: ({ id }) => action("Lift", "approvals.revoke", { id }, { look: "small", done: "Lifted" }),
      nothing: ["lock", "No denials stand", "A call that was denied stays blocked until you lift the denial here."],
    }),
  ]);
  return page(route, {}, h("div.stack", granted, h("h2", "Denials"), denied));
}
