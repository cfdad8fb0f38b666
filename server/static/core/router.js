// Each view has a real address: /studio/<section>/<tab>/<id>?<filters>.
import { ROOT } from "./api.js";

const BASE = `${ROOT.pathname}studio/`;
let draw;

function search(query) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().map(each => [name, each]));
  const text = String(new URLSearchParams(pairs.filter(([, value]) => value)));
  return text && `?${text}`;
}

/** `href("memory/facts", 7, { version: 2 })`. Only the first argument is taken as a path. */
export function href(view, ...rest) {
  const query = rest.at(-1)?.constructor === Object ? rest.pop() : {};
  return BASE + [view, ...rest.map(encodeURIComponent)].join("/") + search(query);
}

export function place() {
  const path = location.pathname.startsWith(BASE) ? location.pathname.slice(BASE.length) : "";
  return {
    parts: path.split("/").filter(Boolean).map(decodeURIComponent),
    query: new URLSearchParams(location.search),
  };
}

export function go(address) {
  if (address !== location.pathname + location.search) {
    history.replaceState({ scrollY }, "");
    history.pushState(null, "", address);
  }
  return draw({ moved: true });
}

/** Draws the view again, after a change to what it shows. */
export const refresh = () => draw({ moved: false });

/** Keeps a view's filters in the address, with no new entry in the history. */
export const keepInAddress = query => history.replaceState(null, "", location.pathname + search(query));

export function startRouter(drawView) {
  draw = drawView;
  addEventListener("popstate", () => draw({ moved: true }));
  addEventListener("click", event => {
    const link = event.target.closest("a[href]");
    const isPlain = !(event.defaultPrevented || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey);
    if (!link || !isPlain || link.target || !link.href.startsWith(location.origin + BASE)) return;
    event.preventDefault();
    go(link.pathname + link.search);
  });
  draw({ moved: true });
}
