// A table over any list operation: filters that live in the address, and pages that follow the cursor.
import { envelope, latest } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { keepInAddress } from "../core/router.js";
import { debounced } from "../core/timing.js";
import { number } from "../core/words.js";
import { button, empty, problem, select } from "./parts.js";

function filterControl({ name, title, options, search }, values, reload) {
  const set = event => (values[name] = event.target.value.trim());
  const onchange = event => {
    set(event);
    reload.now();
  };
  if (options) return select(title, options, values[name], onchange);
  const typed = { "aria-label": title, placeholder: title, value: values[name], spellcheck: "false" };
  if (!search) return h("input", { ...typed, onchange });
  const oninput = event => {
    set(event);
    reload();
  };
  return h("input", { ...typed, type: "search", oninput });
}

export const twoLines = (title, detail) => [h("span.clamp", title), detail && h("span.detail.clamp", detail)];

function row(item, { columns, link, actions }) {
  const cells = Object.values(columns).map(cell => cell(item));
  const address = link?.(item);
  if (address) cells[0] = h("a.row-link", { href: address, "data-row": true }, cells[0]);
  return h(
    "tr",
    cells.map(cell => h("td", cell)),
    actions && h("td.row-actions", actions(item)),
  );
}

export function table(items, shape) {
  const titles = [...Object.keys(shape.columns), shape.actions && h("span.unseen", "Actions")].filter(Boolean);
  const head = h(
    "thead",
    h(
      "tr",
      titles.map(title => h("th", { scope: "col" }, title)),
    ),
  );
  return h(
    "table.list",
    head,
    h(
      "tbody",
      items.map(item => row(item, shape)),
    ),
  );
}

/** "50 of 1,200", and a button that hands each further page to `add`. */
export function pager(first, fetchAfter, add) {
  let { cursor } = first.meta;
  let shown = first.data.length;
  const tally = h("span.quiet", { tabindex: "-1" });
  const show = ({ available }) => {
    fill(tally, `${number(shown)} of ${number(available)}`);
    if (!cursor && document.activeElement === more) tally.focus();
    more.hidden = !cursor;
  };
  const more = button(
    "Show more",
    async () => {
      const next = await fetchAfter(cursor);
      cursor = next.meta.cursor;
      shown += next.data.length;
      add(next.data);
      show(next.meta);
    },
    "small",
  );
  show(first.meta);
  return h("div.pager", tally, more);
}

/**
 * `operation` is a name, or a function from the filters' values to one. `columns` maps a title to a cell's function.
 * `nothing` is the icon, title and text of the empty state. `above` draws something from the same filters.
 */
export async function list({ query, signal }, shape) {
  const { operation, input, filters = [], nothing, above } = shape;
  const values = Object.fromEntries(filters.map(({ name }) => [name, query.get(name) ?? ""]));
  const body = h("div.stack");
  const nextSignal = latest(signal);

  async function draw(current) {
    const given = Object.fromEntries(Object.entries(values).filter(([, value]) => value));
    const name = typeof operation === "string" ? operation : operation(given);
    const fetchAfter = cursor => envelope(name, { ...input, ...given, cursor }, current);
    const first = await fetchAfter();
    if (!first.data.length) {
      const isFiltered = Object.keys(given).length > 0;
      return h("div.card", isFiltered ? empty("search", "Nothing matches", "Try other filters.") : empty(...nothing));
    }
    const rows = table(first.data, shape);
    const add = items => rows.tBodies[0].append(...items.map(item => row(item, shape)));
    return [above?.(given, current), h("div.card", rows, pager(first, fetchAfter, add))];
  }

  async function load() {
    const current = nextSignal();
    const content = await draw(current).catch(problem);
    if (!current.aborted) fill(body, content);
  }

  const reload = debounced(() => {
    if (signal.aborted) return;
    keepInAddress(values);
    load();
  });
  await load();
  return h(
    "div",
    filters.length > 0 &&
      h(
        "div.toolbar",
        filters.map(each => filterControl(each, values, reload)),
      ),
    body,
  );
}
