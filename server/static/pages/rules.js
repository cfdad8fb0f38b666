import { action, formAction } from "../ui/actions.js";
import { list, twoLines } from "../ui/list.js";
import { page } from "../ui/page.js";
import { badge, code, quiet, tags } from "../ui/parts.js";

export default async function rules(route) {
  const add = formAction("Add a rule", "rules.add", {
    look: "primary",
    first: ["action", "tools", "risks", "condition", "note"],
    submit: "Add",
    done: "Rule added",
  });
  return page(
    route,
    { actions: add },
    await list(route, {
      operation: "rules.list",
      columns: {
        Rule: rule => twoLines(rule.note ?? rule.id, code(rule.condition)),
        Action: rule => badge(rule.action),
        Matches: rule =>
          tags([...rule.tools, ...rule.risks, ...rule.doors, rule.presence].filter(Boolean)) ?? quiet("every call"),
        Order: rule => quiet(`priority ${rule.priority}`),
      },
      actions: ({ id }) =>
        action("Remove", "rules.remove", { id }, { subject: "this rule", look: "small", done: "Removed" }),
      nothing: [
        "shield",
        "No rules",
        "With none, reads run, and anything else waits for a person. A rule allows, asks about or blocks the calls that it matches.",
      ],
    }),
  );
}
