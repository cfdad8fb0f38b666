// The two layouts: a section's view under its tabs, and one record under the way back to its list.
import { h } from "../core/dom.js";
import { href } from "../core/router.js";
import { pathOf } from "../core/sections.js";

export function page({ section, view }, { lead, actions }, ...content) {
  const tab = each =>
    h("a", { href: href(pathOf(section, each)), "aria-current": each.id === view.id && "page" }, each.title);
  return [
    h("div.heading", h("div", h("h1", section.title), lead && h("p.quiet", lead)), h("div.actions", actions)),
    section.views.length > 1 && h("nav.tabs", { "aria-label": section.title }, section.views.map(tab)),
    content,
  ];
}

export function recordPage({ section, view }, { title, badges, lead, actions, aside }, ...content) {
  return [
    h("nav.crumbs", { "aria-label": "Breadcrumb" }, h("a", { href: href(pathOf(section, view)) }, view.title)),
    h(
      "div.heading",
      h("div", h("div.title", h("h1", title), badges), lead && h("p.quiet", lead)),
      h("div.actions", actions),
    ),
    aside ? h("div.with-aside", h("div.stack", content), h("div.stack", aside)) : h("div.stack", content),
  ];
}
