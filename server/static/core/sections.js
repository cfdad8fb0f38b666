// The map of the Studio. A view names its module in pages/, and the operation without which it is not shown.
// server/studio.py has the sections' ids too, so that any other path stays a 404.
import { may, session } from "./session.js";

const view = (id, title, needs, module = id, more = {}) => ({ id, title, needs, module, ...more });
const single = (id, title, key, group, needs, more) => ({
  id,
  title,
  key,
  group,
  views: [view("", title, needs, id)],
  ...more,
});

const SECTIONS = [
  single("impact", "Impact", "i", "", "impact"),
  {
    id: "inbox",
    title: "Inbox",
    key: "n",
    group: "",
    views: [view("", "Waiting", "inbox", "inbox"), view("notifications", "Notifications", "notifications.list")],
  },
  single("chat", "Chat", "c", "", "threads.list"),
  {
    id: "memory",
    title: "Memory",
    key: "m",
    group: "Workspace",
    views: [
      view("", "Recall", "recall", "recall"),
      view("facts", "Facts", "facts.list"),
      view("log", "Work log", "sessions.list"),
      view("vision", "Vision", "vision.list"),
      view("roots", "Roots", "docs.roots"),
      view("docs", "Docs", "docs.list"),
      view("brief", "Brief", "brief"),
    ],
  },
  {
    id: "tools",
    title: "Tools",
    key: "t",
    group: "Workspace",
    views: [
      view("catalog", "Catalog", "tools.list", "tools"),
      view("connections", "Connections", "connections.list"),
      view("rules", "Guard rules", "rules.list"),
      view("grants", "Grants", "grants.list"),
    ],
  },
  {
    id: "automations",
    title: "Automations",
    key: "u",
    group: "Workspace",
    isOn: blocks => blocks.automations,
    views: [view("all", "Automations", "automations.list", "automations"), view("runs", "Runs", "runs.list")],
  },
  {
    id: "apps",
    title: "Apps",
    key: "p",
    group: "Workspace",
    isOn: blocks => blocks.apps,
    views: [
      view("all", "Apps", "apps.list", "apps"),
      view("baselines", "Baselines", "apps.baselines.list"),
      view("reviews", "Reviews", "apps.approve-review"),
    ],
  },
  {
    id: "access",
    title: "Access",
    key: "k",
    group: "Server",
    views: [
      view("keys", "Keys", "keys.list"),
      view("principals", "Principals", "principals.list"),
      view("roles", "Roles", "roles.list"),
      view("clients", "MCP clients", "mcp.clients.list", "clients", { isOn: blocks => blocks.mcp === "local" }),
    ],
  },
  single("activity", "Activity", "a", "Server", "activity"),
  single("doctor", "Doctor", "d", "Server", "doctor"),
  single("api", "API reference", "r", "Server", "openapi"),
];

const isOn = each => each.isOn?.(session.status.blocks) ?? true;

export const pathOf = (section, { id } = section.views[0]) => (id ? `${section.id}/${id}` : section.id);

/** Those that the caller may see, each with only such views. */
export function sections() {
  return SECTIONS.filter(isOn)
    .map(section => ({ ...section, views: section.views.filter(each => may(each.needs) && isOn(each)) }))
    .filter(section => section.views.length);
}

/** The view at an address, and the id of the record that it names. */
export function locate([name, ...rest]) {
  const section = name ? sections().find(each => each.id === name) : sections()[0];
  if (!section) return null;
  const named = rest.length ? section.views.find(each => each.id === rest[0]) : section.views[0];
  if (named) return { section, view: named, id: rest[1] };
  return section.views.length === 1 && !section.views[0].id ? { section, view: section.views[0], id: rest[0] } : null;
}
