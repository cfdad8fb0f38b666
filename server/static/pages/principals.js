import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { go, href } from "../core/router.js";
import { may } from "../core/session.js";
import { action, editAction, formAction } from "../ui/actions.js";
import { list } from "../ui/list.js";
import { page, recordPage } from "../ui/page.js";
import { properties, quiet, status, tags, time } from "../ui/parts.js";
import { KEYS } from "./keys.js";

const state = principal => status(principal.disabled ? "disabled" : "active");

export default async function principals(route) {
  const add = formAction("New principal", "principals.create", { look: "primary", submit: "Create", done: "Created" });
  return page(
    route,
    { actions: add },
    await list(route, {
      operation: "principals.list",
      filters: [
        {
          name: "kind",
          title: "Kind",
          options: [
            ["", "Everyone"],
            ["human", "People"],
            ["service", "Services"],
          ],
        },
      ],
      link: each => href("access/principals", each.id),
      columns: {
        Name: each => each.name,
        Status: state,
        Kind: each => each.kind,
        Role: each => each.role,
        Created: each => quiet(time(each.createdAt)),
      },
      nothing: ["access", "No principals", "A principal is a person or a service, and owns keys."],
    }),
  );
}

export async function detail(route) {
  const principal = await call("principals.show", { id: route.id }, route.signal);
  const { id, name } = principal;
  return recordPage(
    route,
    {
      title: name,
      badges: state(principal),
      lead: id,
      actions: [
        editAction("principals.edit", { id }, principal, { without: ["disabled"] }),
        action(
          "Sign out",
          "principals.sign-out",
          { id },
          { subject: name, warning: "Each of their logins ends.", done: "Signed out" },
        ),
        principal.disabled
          ? action("Enable", "principals.enable", { id })
          : action(
              "Disable",
              "principals.disable",
              { id },
              { subject: name, warning: "Their keys stop working until they are enabled." },
            ),
        action(
          "Delete",
          "principals.delete",
          { id },
          { subject: name, done: "Deleted", after: () => go(href("access/principals")) },
        ),
      ],
      aside: properties({
        Kind: principal.kind,
        Role: principal.role,
        Lanes: tags(principal.lanes),
        Host: principal.host,
        Created: time(principal.createdAt),
      }),
    },
    may("keys.list") && [h("h2", "Keys"), await list(route, { ...KEYS, input: { principal: id } })],
  );
}
