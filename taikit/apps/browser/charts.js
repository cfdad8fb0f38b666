
// Bar and line charts. Across, they are laid out in per cent, so that their text keeps its size at any width.

const PLOT = { top: 16, bottom: 168 };
const MOST_LABELS = 6;

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.flat());
  return made;
}

function ticksFor(values) {
  const low = Math.min(0, ...values), high = Math.max(0, ...values);
  const rough = (high - low || 1) / 4, unit = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max([1, 2, 5, 10].find(times => times * unit >= rough) * unit, values.every(Number.isInteger) ? 1 : 0);
  const first = Math.floor(low / step), last = Math.max(Math.ceil(high / step), first + 1);
  return Number.isFinite(step) && step > 0 ? Array.from({ length: last - first + 1 }, (_, at) => (first + at) * step) : [0, 1];
}

function chart(node) {
  const caption = node.label ? element("figcaption", {}, node.label) : null;
  if (!node.values) return element("figure", {}, caption, note(node));
  const { values, labels } = node, ticks = ticksFor(values.filter(value => value !== null));
  const y = value => PLOT.bottom - (value - ticks[0]) / (ticks.at(-1) - ticks[0]) * (PLOT.bottom - PLOT.top);
  const width = 90 / values.length, x = (at, part = .5) => `${10 + (at + part) * width}%`;
  const short = new Intl.NumberFormat(undefined, { notation: "compact", maximumSignificantDigits: 3 });
  const grid = ticks.flatMap(tick => [
    shape("line", { x1: 0, x2: "100%", y1: y(tick), y2: y(tick) }),
    shape("text", { x: 0, y: y(tick) - 4 }, short.format(tick)),
  ]);
  const marks = values.flatMap((value, at) => {
    if (value === null) return [];
    const title = shape("title", {}, `${labels[at]}: ${value}`);
    if (node.type === "bar") {
      const box = { x: x(at, .15), width: `${width * .7}%`, y: Math.min(y(value), y(0)), height: Math.abs(y(value) - y(0)) };
      return shape("rect", { ...box, rx: 2 }, title);
    }
    const point = shape("circle", { cx: x(at), cy: y(value), r: values.length > 40 ? 1 : 3 }, title);
    if ((values[at - 1] ?? null) === null) return point;
    return [shape("line", { class: "series", x1: x(at - 1), y1: y(values[at - 1]), x2: x(at), y2: y(value) }), point];
  });
  const every = Math.ceil(labels.length / MOST_LABELS);
  const axis = labels.flatMap((label, at) => at % every ? [] :
    shape("text", { x: x(at), y: PLOT.bottom + 16, "text-anchor": "middle" }, label.length > 11 ? `${label.slice(0, 10)}…` : label));
  const told = labels.slice(0, 50).map((label, at) => `${label}: ${values[at] ?? "none"}`).join(", ");
  return element("figure", {}, caption, shape("svg", { role: "img", "aria-label": told }, grid, marks, axis), note(node));
}
