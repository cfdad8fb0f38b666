import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { go, href } from "../core/router.js";
import { action, editAction, formAction } from "../ui/actions.js";
import { fieldLines, history } from "../ui/history.js";
import { list, twoLines } from "../ui/list.js";
import { markdown } from "../ui/markdown.js";
import { page, recordPage } from "../ui/page.js";
import { badge, card, code, padded, properties, quiet, time } from "../ui/parts.js";

const FIRST = ["fact", "detail", "scope", "pinned"];
const lines = fieldLines(["fact", "detail", "scope", "category", "topicKey", "pinned", "importance", "expiresAt"]);
const marks = fact => [fact.pinned && badge("pinned"), fact.status !== "active" && badge(fact.status)];

export default async function facts(route) {
  const add = formAction("Add a fact", "facts.add", {
    look: "primary",
    first: FIRST,
    submit: "Add",
    done: "Fact added",
  });
  return page(
    route,
    { actions: add },
    await list(route, {
      operation: "facts.list",
      filters: [
        {
          name: "status",
          title: "Status",
          options: [
            ["", "Active"],
            ["archived", "Archived"],
            ["expired", "Expired"],
            ["all", "Any status"],
          ],
        },
        { name: "scope", title: "Scope" },
        { name: "category", title: "Category" },
      ],
      link: fact => href("memory/facts", fact.id),
      columns: {
        Fact: fact => twoLines(fact.fact, fact.detail),
        Labels: fact => [marks(fact), fact.category && badge(fact.category, "plain")],
        Scope: fact => code(fact.scope),
        Updated: fact => quiet(time(fact.updatedAt)),
      },
      nothing: ["memory", "No facts yet", "A fact is a rule or truth that later briefs and searches should know."],
    }),
  );
}

export async function detail(route) {
  const { id, signal } = route;
  const restore = ({ version }) =>
    action("Restore", "facts.restore", { id, version }, { look: "small", done: `Version ${version} restored` });
  const [fact, versions] = await Promise.all([
    call("facts.get", { id }, signal),
    history("facts.history", { id }, { lines, restore }, signal),
  ]);
  return recordPage(
    route,
    {
      title: fact.typedId,
      badges: marks(fact),
      actions: [
        action(fact.pinned ? "Unpin" : "Pin", "facts.edit", { id, pinned: !fact.pinned }),
        editAction("facts.edit", { id }, fact, { first: FIRST }),
        action(
          "Delete",
          "facts.delete",
          { id },
          { subject: fact.typedId, done: "Deleted", after: () => go(href("memory/facts")) },
        ),
      ],
      aside: properties({
        Scope: code(fact.scope),
        Category: fact.category,
        Topic: fact.topicKey,
        Importance: fact.importance,
        Author: fact.author,
        Created: time(fact.createdAt),
        Expires: time(fact.expiresAt),
      }),
    },
    card(null, padded(h("p.large", fact.fact), fact.detail && markdown(fact.detail))),
    versions,
  );
}
