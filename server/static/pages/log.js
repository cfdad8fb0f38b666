import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { go, href } from "../core/router.js";
import { action, editAction, formAction } from "../ui/actions.js";
import { list, table, twoLines } from "../ui/list.js";
import { markdown } from "../ui/markdown.js";
import { page, recordPage } from "../ui/page.js";
import { card, padded, properties, quiet, tags, time } from "../ui/parts.js";

const FIRST = ["summary", "details", "project"];
const SHAPE = {
  link: entry => href("memory/log", entry.id),
  columns: {
    Summary: entry => twoLines(entry.summary, entry.details),
    Project: entry => entry.project,
    By: entry => entry.agent ?? entry.author,
    When: entry => quiet(time(entry.createdAt)),
  },
};

export default async function log(route) {
  const add = formAction("Log work", "sessions.add", { look: "primary", first: FIRST, submit: "Add", done: "Logged" });
  return page(
    route,
    { actions: add },
    await list(route, {
      ...SHAPE,
      operation: "sessions.list",
      filters: [
        { name: "project", title: "Project" },
        { name: "agent", title: "Agent" },
        { name: "tags", title: "Tag" },
      ],
      nothing: [
        "clock",
        "No work is logged",
        "Say what was done and why, and the next brief tells whoever comes after you.",
      ],
    }),
  );
}

export async function detail(route) {
  const { id, signal } = route;
  const [entry, around] = await Promise.all([
    call("sessions.get", { id }, signal),
    call("sessions.timeline", { id }, signal),
  ]);
  const others = around.filter(each => each.id !== entry.id);
  return recordPage(
    route,
    {
      title: entry.typedId,
      actions: [
        editAction("sessions.edit", { id }, entry, { first: FIRST }),
        action(
          "Delete",
          "sessions.delete",
          { id },
          { subject: entry.typedId, done: "Deleted", after: () => go(href("memory/log")) },
        ),
      ],
      aside: properties({
        Project: entry.project,
        Agent: entry.agent,
        Machine: entry.machine,
        Tags: tags(entry.tags),
        Author: entry.author,
        Logged: time(entry.createdAt),
      }),
    },
    card(null, padded(h("p.large", entry.summary), entry.details && markdown(entry.details))),
    others.length > 0 && card("Before and after", table(others, SHAPE)),
  );
}
