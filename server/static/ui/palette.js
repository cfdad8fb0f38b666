// One field that goes to any view, asks about any subject, and opens any operation.
import { operation, operationNames } from "../core/api.js";
import { fill, h, newId } from "../core/dom.js";
import { go, href } from "../core/router.js";
import { pathOf, sections } from "../core/sections.js";
import { may } from "../core/session.js";
import { modal } from "./dialog.js";
import { icon } from "./icons.js";
import { quiet } from "./parts.js";

const MOST_OPERATIONS = 8;

function choices(typed) {
  const words = typed.toLowerCase().split(/\s+/);
  const matches = ({ title }) => words.every(word => title.toLowerCase().includes(word));
  const views = sections().flatMap(section =>
    section.views
      .map((view, index) => ({
        title: view.title === section.title || (!typed && !index) ? section.title : `${section.title} › ${view.title}`,
        glyph: section.id,
        hint: !index && h("kbd", `G ${section.key.toUpperCase()}`),
        address: href(pathOf(section, view)),
      }))
      .slice(0, typed ? undefined : 1),
  );
  if (!typed) return views;
  const searches = [
    may("impact") && {
      title: `What depends on ${typed}`,
      glyph: "impact",
      address: href("impact", { subject: typed }),
    },
    may("recall") && { title: `Recall ${typed}`, glyph: "memory", address: href("memory", { query: typed }) },
  ];
  const operations = operationNames.filter(may).map(name => ({
    title: name,
    glyph: "play",
    hint: quiet(operation(name).method, " ", operation(name).path),
    address: href("api", name),
  }));
  return [
    ...views.filter(matches),
    ...searches.filter(Boolean),
    ...operations.filter(matches).slice(0, MOST_OPERATIONS),
  ];
}

export function openPalette() {
  if (document.querySelector("dialog[open]")) return;
  const options = h("div", { role: "listbox", id: newId(), "aria-label": "Results", tabindex: "0" });
  let at = 0;

  function move(to) {
    const all = [...options.children];
    at = (to + all.length) % all.length;
    all.forEach((each, index) => (each.ariaSelected = String(index === at)));
    input.setAttribute("aria-activedescendant", all[at]?.id ?? "");
    all[at]?.scrollIntoView({ block: "nearest" });
  }

  function show() {
    const option = ({ title, glyph, hint, address }) => {
      const onclick = () => {
        element.close();
        go(address);
      };
      return h("div", { role: "option", id: newId(), onclick }, icon(glyph), h("span", title), h("span.push", hint));
    };
    fill(options, choices(input.value.trim()).map(option));
    move(0);
  }

  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step || event.key === "Enter") event.preventDefault();
    if (step) move(at + step);
    else if (event.key === "Enter") options.children[at]?.click();
  }

  const input = h("input", {
    role: "combobox",
    "aria-label": "Search or run",
    "aria-expanded": "true",
    "aria-controls": options.id,
    placeholder: "A view, a subject or an operation",
    spellcheck: "false",
    oninput: show,
    onkeydown,
  });
  const onclick = event => event.target === element && element.close();
  const element = modal(
    "dialog.palette",
    { "aria-label": "Command palette", onclick },
    h("div.line", icon("search"), input),
    options,
  );
  show();
}
