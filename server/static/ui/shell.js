// The frame around every view: navigation, shortcuts, and drawing the view that the address names.
import { ROOT, call, latest } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { go, href, place, startRouter } from "../core/router.js";
import { locate, pathOf, sections } from "../core/sections.js";
import { session } from "../core/session.js";
import { onWaiting, watchWaiting } from "../core/waiting.js";
import { icon, logo } from "./icons.js";
import { empty, iconButton, problem, updateTimes } from "./parts.js";
import { switchTheme } from "./theme.js";
import { reportFailure, toasts } from "./toast.js";

const main = h("main", { tabindex: "-1" });
const count = h("span.count", { hidden: true });
const outage = h(
  "div.toast.warn",
  { hidden: true },
  icon("alert"),
  "The server cannot be reached. What you see may be out of date.",
);
const nextSignal = latest();
const openPalette = () => import("./palette.js").then(module => module.openPalette(), reportFailure);
// The address goes too, since it may hold what was searched for.
const signOut = () => call("logout").then(() => location.replace(ROOT), reportFailure);

function navigation() {
  const link = section =>
    h(
      "a",
      { href: href(pathOf(section)), "data-section": section.id },
      icon(section.id),
      section.title,
      section.id === "inbox" && count,
    );
  const groups = Map.groupBy(sections(), section => section.group);
  return h(
    "nav",
    { "aria-label": "Sections" },
    [...groups].map(([title, members]) => [title && h("p", title), members.map(link)]),
  );
}

function sidebar() {
  const { principal, roles, credential } = session.identity;
  const menu = iconButton("menu", "Menu", () => showMenu(menu.ariaExpanded !== "true"));
  menu.classList.add("menu");
  return h(
    "header.sidebar",
    h("div.brand", logo(), h("strong", "taikit"), h("span.quiet", session.status.version), menu),
    h(
      "button.jump",
      { onclick: openPalette },
      icon("search"),
      "Search or run",
      h("kbd", /Mac/.test(navigator.platform) ? "⌘K" : "Ctrl K"),
    ),
    navigation(),
    h(
      "div.account",
      h("span.avatar", { "aria-hidden": "true" }, [...principal.name][0]),
      h("div", h("strong", principal.name), h("span.quiet", roles.join(", "))),
      iconButton("theme", "Switch between light and dark", switchTheme),
      credential === "login" && iconButton("leave", "Sign out", signOut),
    ),
  );
}

function showMenu(isOpen) {
  document.querySelector(".menu").ariaExpanded = String(isOpen);
}

async function view(signal) {
  const { parts, query } = place();
  const found = locate(parts);
  for (const link of document.querySelectorAll("[data-section]")) {
    link.ariaCurrent = link.dataset.section === found?.section.id ? "page" : null;
  }
  if (!found)
    return [
      h("h1", "Not here"),
      empty("lock", "There is no such view for you", "The address is wrong, or your role does not include it."),
    ];
  const module = await import(`../pages/${found.view.module}.js`);
  const route = { ...found, query, signal };
  return found.id && module.detail ? module.detail(route) : module.default(route);
}

async function draw({ moved }) {
  const signal = nextSignal();
  main.ariaBusy = "true";
  const content = await view(signal).catch(error => h("div.stack", h("h1", "This could not be shown"), problem(error)));
  if (signal.aborted) return;
  if (moved) for (const open of document.querySelectorAll("dialog")) open.close();
  fill(main, content).ariaBusy = null;
  document.title = `${main.querySelector("h1").textContent} · taikit`;
  if (moved) {
    showMenu(false);
    scrollTo(0, history.state?.scrollY ?? 0);
    main.querySelector("[data-reveal]")?.scrollIntoView({ block: "center" });
  }
  if (moved || document.activeElement === document.body) {
    (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
  }
}

function moveAmongRows(step) {
  const links = [...main.querySelectorAll("[data-row]")];
  links[Math.max(0, links.indexOf(document.activeElement) + step)]?.focus();
}

let previousKey;

function onKey(event) {
  const { key, target } = event;
  const afterG = previousKey === "g";
  previousKey = undefined;
  if (document.querySelector("dialog[open]")) return;
  if (key === "k" && (event.metaKey || event.ctrlKey)) {
    event.preventDefault();
    openPalette();
  } else if (target.matches("input, textarea, select")) {
    if (key === "Escape") {
      event.preventDefault();
      main.focus({ preventScroll: true });
    }
  } else if (!(event.metaKey || event.ctrlKey || event.altKey)) {
    const section = afterG && sections().find(each => each.key === key);
    const search = main.querySelector("[type=search]");
    if (section || key === "/") event.preventDefault();
    if (section) go(href(pathOf(section)));
    else if (key === "/" && search) search.select();
    else if (key === "/" || key === "?") openPalette();
    else if (key === "j" || key === "k") moveAmongRows(key === "j" ? 1 : -1);
    else previousKey = key;
  }
}

export function showShell() {
  const skip = h("button.skip", { onclick: () => main.focus() }, "Skip to the content");
  fill(document.body, h("div.shell", skip, sidebar(), main), toasts);
  toasts.append(outage);
  addEventListener("keydown", onKey);
  onWaiting(({ meta }) => {
    fill(count, meta.available).hidden = !meta.available;
    document.querySelector(".menu").classList.toggle("has-news", meta.available > 0);
  });
  watchWaiting(isReached => (outage.hidden = isReached));
  setInterval(updateTimes, 30_000);
  startRouter(draw);
}
