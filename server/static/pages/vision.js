import { call } from "../core/api.js";
import { go, href } from "../core/router.js";
import { action, editAction, formAction } from "../ui/actions.js";
import { list, twoLines } from "../ui/list.js";
import { markdown } from "../ui/markdown.js";
import { page, recordPage } from "../ui/page.js";
import { card, padded, properties, quiet, time } from "../ui/parts.js";

export default async function visions(route) {
  const set = formAction("Set a vision", "vision.set", { look: "primary", submit: "Save", done: "Saved" });
  return page(
    route,
    { actions: set },
    await list(route, {
      operation: "vision.list",
      link: vision => href("memory/vision", vision.id),
      columns: {
        Vision: vision => twoLines(vision.scope, vision.text),
        By: vision => vision.author,
        Updated: vision => quiet(time(vision.updatedAt)),
      },
      nothing: [
        "memory",
        "No vision is set",
        "A vision says where a project is going. It opens every brief of its scope.",
      ],
    }),
  );
}

export async function detail(route) {
  const { id, signal } = route;
  const vision = await call("vision.get", { id }, signal);
  const actions = [
    editAction("vision.edit", { id }, vision),
    action(
      "Delete",
      "vision.delete",
      { id },
      { subject: `the vision of ${vision.scope}`, done: "Deleted", after: () => go(href("memory/vision")) },
    ),
  ];
  const aside = properties({ Author: vision.author, Updated: time(vision.updatedAt) });
  return recordPage(route, { title: vision.scope, actions, aside }, card(null, padded(markdown(vision.text))));
}
