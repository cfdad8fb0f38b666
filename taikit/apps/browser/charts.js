
// Bar and line charts. Across, they are laid out in per cent, so that their text keeps its size at any width.

const PLOT = { top: 16, bottom: 168 };
const AXIS_LABELS = 4;

function chart(plot) {
  return node => element("figure", {}, node.label ? element("figcaption", {}, node.label) : null, node.values && plot(node), note(node));
}

// Lying down, so that each has room for its label.
function bars({ labels, values }) {
  const low = Math.min(0, ...values), span = Math.max(0, ...values) - low || 1;
  return element("div", { class: "bars" }, values.flatMap((value, at) => {
    const bar = element("i", {});
    Object.assign(bar.style, { marginLeft: `${(Math.min(value, 0) - low) / span * 100}%`, width: `${Math.abs(value) / span * 100}%` });
    const number = value?.toLocaleString(undefined, { maximumSignificantDigits: 6 }) ?? "—";
    return [element("span", {}, labels[at]), element("span", {}, bar), element("span", { class: "number" }, number)];
  }));
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.flat());
  return made;
}

function ticksFor(values) {
  const low = Math.min(...values), high = Math.max(...values);
  const rough = (high - low || Math.abs(high) || 1) / 4, unit = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max([1, 2, 5, 10].find(times => times * unit >= rough) * unit, values.every(Number.isInteger) ? 1 : 0);
  const first = Math.floor(low / step), count = Math.max(Math.ceil(high / step) - first, 1) + 1;
  return count < 10 ? Array.from({ length: count }, (_, at) => (first + at) * step) : [0, 1];
}

function line({ labels, values }) {
  const ticks = ticksFor(values.filter(value => value !== null));
  const y = value => PLOT.bottom - (value - ticks[0]) / (ticks.at(-1) - ticks[0]) * (PLOT.bottom - PLOT.top);
  const x = at => `${10 + (at + .5) * 90 / values.length}%`;
  const short = new Intl.NumberFormat(undefined, { notation: "compact", maximumSignificantDigits: 4 });
  const grid = ticks.flatMap(tick => [
    shape("line", { x1: 0, x2: "100%", y1: y(tick), y2: y(tick) }),
    shape("text", { x: 0, y: y(tick) - 4 }, short.format(tick)),
  ]);
  const marks = values.flatMap((value, at) => {
    if (value === null) return [];
    const point = shape("circle", { cx: x(at), cy: y(value), r: values.length > 40 ? 1 : 3 }, shape("title", {}, `${labels[at]}: ${value}`));
    if ((values[at - 1] ?? null) === null) return point;
    return [shape("line", { class: "series", x1: x(at - 1), y1: y(values[at - 1]), x2: x(at), y2: y(value) }), point];
  });
  const every = Math.ceil(labels.length / AXIS_LABELS);
  const axis = labels.flatMap((label, at) => at % every ? [] :
    shape("text", { x: x(at), y: PLOT.bottom + 16, "text-anchor": "middle" }, label.length > 10 ? `${label.slice(0, 9)}…` : label));
  const told = labels.slice(0, 50).map((label, at) => `${label}: ${values[at] ?? "none"}`).join(", ");
  return shape("svg", { role: "img", "aria-label": told }, grid, marks, axis);
}
