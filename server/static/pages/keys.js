import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { href, refresh } from "../core/router.js";
import { may } from "../core/session.js";
import { action, editAction, formAction } from "../ui/actions.js";
import { dialog, showSecret } from "../ui/dialog.js";
import { list, table, twoLines } from "../ui/list.js";
import { page, recordPage } from "../ui/page.js";
import { badge, card, code, padded, properties, quiet, status, tags, time } from "../ui/parts.js";

const FIRST = ["name", "role", "expires", "condition"];

const reveal = made => Promise.all([refresh(), showSecret(`The key ${made.name}`, made.key)]);

export const KEYS = {
  operation: "keys.list",
  link: key => href("access/keys", key.id),
  columns: {
    Key: key => twoLines(key.name, code(key.hint)),
    Status: key => status(key.status),
    Role: key => [key.role, " ", key.condition && badge("conditional")],
    Owner: key => key.principal.name,
    "Last used": key => quiet(time(key.lastUsedAt) ?? "never used"),
  },
  nothing: ["access", "No keys", "Give each script and agent a key of its own, which can do only what it needs."],
};

export default async function keys(route) {
  const actions = [
    formAction("Invite a person", "keys.invite", {
      first: ["name", "role"],
      submit: "Make the link",
      after: ({ url }) => showSecret("Their link, which works once", url),
    }),
    formAction("New key", "keys.create", { look: "primary", first: FIRST, submit: "Create", after: reveal }),
  ];
  const filters = [
    {
      name: "revoked",
      title: "Which",
      options: [
        ["", "In force"],
        ["true", "With revoked ones"],
      ],
    },
    { name: "principal", title: "Owner" },
  ];
  return page(route, { actions }, await list(route, { ...KEYS, filters }));
}

function showCheck({ allowed, operation, steps }) {
  const columns = {
    Check: step => twoLines(step.check, step.detail),
    Result: step => status(step.passed ? "ok" : "failed"),
  };
  dialog(`${operation} is ${allowed ? "allowed" : "refused"}`, card(null, table(steps, { columns })));
}

export async function detail(route) {
  const key = await call("keys.show", { id: route.id }, route.signal);
  const { id, name, principal } = key;
  const actions = key.status !== "revoked" && [
    formAction("Check a call", "keys.check", { fixed: { id }, submit: "Check", after: showCheck }),
    editAction("keys.edit", { id }, { ...key, expires: key.expiresAt }, { first: FIRST }),
    formAction("Rotate", "keys.rotate", { fixed: { id }, after: reveal }),
    action(
      "Revoke",
      "keys.revoke",
      { id },
      { subject: name, warning: "Whatever uses this key stops working at once.", done: "Revoked" },
    ),
  ];
  const linked = (operation, view, to, text) => (may(operation) ? h("a", { href: href(view, to) }, text) : text);
  return recordPage(
    route,
    { title: name, badges: status(key.status), lead: id, actions },
    card(
      null,
      padded(
        properties({
          Secret: code(key.hint),
          Owner: linked("principals.show", "access/principals", principal.id, principal.name),
          Role: linked("roles.show", "access/roles", key.role, key.role),
          Lanes: tags(key.lanes),
          Tools: tags(key.tools),
          Condition: code(key.condition),
          Inherited: tags(key.inheritedConditions),
          "Rate limit": key.rateLimit,
          Created: time(key.createdAt),
          Expires: time(key.expiresAt) ?? "Never",
          "Last used": time(key.lastUsedAt) ?? "Never",
          Activity: may("activity") && h("a", { href: href("activity", { key: id }) }, "What it has done"),
        }),
      ),
    ),
  );
}
