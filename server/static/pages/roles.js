import { call } from "../core/api.js";
import { go, href } from "../core/router.js";
import { counted } from "../core/words.js";
import { action, editAction, formAction } from "../ui/actions.js";
import { fieldLines, history } from "../ui/history.js";
import { list, twoLines } from "../ui/list.js";
import { page, recordPage } from "../ui/page.js";
import { badge, card, code, padded, properties, quiet, tags, time } from "../ui/parts.js";

const FIELDS = ["description", "permissions", "tools", "lanes", "condition"];
const FIRST = ["name", ...FIELDS.slice(0, 3)];

export default async function roles(route) {
  const add = formAction("New role", "roles.create", {
    look: "primary",
    first: FIRST,
    submit: "Create",
    after: role => go(href("access/roles", role.name)),
  });
  return page(
    route,
    { actions: add },
    await list(route, {
      operation: "roles.list",
      link: role => href("access/roles", role.name),
      columns: {
        Role: role => twoLines(role.name, role.description),
        Holds: role => counted(role.permissions.length, "permission"),
        Version: role => (role.builtIn ? badge("built in") : quiet(`v${role.version}`)),
      },
      nothing: ["access", "No roles", "A role is a set of permissions, lanes and tools."],
    }),
  );
}

function permissions(role) {
  const byArea = Map.groupBy(
    role.permissions.map(each => each.split(":")),
    ([area]) => area,
  );
  return properties(
    Object.fromEntries([...byArea].map(([area, pairs]) => [area, tags(pairs.map(([, verb]) => verb))])),
  );
}

export async function detail(route) {
  const name = route.id;
  const role = await call("roles.show", { name }, route.signal);
  const restore = ({ version }) =>
    action(
      "Roll back",
      "roles.rollback",
      { name, version },
      {
        subject: `to version ${version}`,
        warning: "Every key of this role changes at once.",
        look: "small",
        done: "Rolled back",
      },
    );
  return recordPage(
    route,
    {
      title: name,
      badges: role.builtIn && badge("built in"),
      lead: role.description,
      actions: !role.builtIn && [
        editAction("roles.edit", { name }, role, { first: FIRST }),
        action(
          "Delete",
          "roles.delete",
          { name },
          { subject: name, done: "Deleted", after: () => go(href("access/roles")) },
        ),
      ],
      aside: properties({
        Tools: tags(role.tools) ?? "None",
        Lanes: tags(role.lanes),
        Condition: code(role.condition),
        Changed: time(role.updatedAt),
      }),
    },
    card("Permissions", padded(role.permissions.length ? permissions(role) : quiet("None."))),
    !role.builtIn && (await history("roles.history", { name }, { lines: fieldLines(FIELDS), restore }, route.signal)),
  );
}
