// The chains from a subject to its indirect dependents. Each line is reached by one way, so they form a tree.
import { h } from "../core/dom.js";
import { placeOf, snippet, viaText } from "../ui/hits.js";
import { card, quiet } from "../ui/parts.js";

const ROW = 52;
const MOST_INDIRECT = 24;
const SUBJECT_WIDTH = 12;
const GAP = 8;
const LEAD = 28;

function tree(subject, hits, indirect) {
  const root = { name: subject, children: [] };
  const known = new Map(hits.map(hit => [placeOf(hit), hit]));
  const nodes = new Map();
  const nodeAt = cited => {
    const key = placeOf(cited);
    if (!nodes.has(key)) {
      // A line that led here may be on a later page, and is then known by its citation alone.
      const hit = known.get(key);
      const { via, path, line } = hit ?? cited;
      nodes.set(key, null);
      const parent = (via?.path && nodeAt(via)) || root;
      const node = { key, hit, name: path, lines: [line], via: via && viaText(via), children: [] };
      parent.children.push(node);
      nodes.set(key, node);
    }
    return nodes.get(key);
  };
  indirect.forEach(nodeAt);
  return root;
}

/** Ends of one file that are reached in the same way share a node. */
function merge(node) {
  const groups = Map.groupBy(node.children, child => (child.children.length ? child : `${child.name}\n${child.via}`));
  node.children = [...groups.values()].map(same => ({ ...merge(same[0]), lines: same.flatMap(each => each.lines) }));
  return node;
}

/** Each end gets a row, and each other node stands amid its children. */
function layOut(root) {
  const placed = [];
  let rows = 0;
  const place = (node, depth, parent) => {
    placed.push(Object.assign(node, { depth, parent }));
    for (const child of node.children) place(child, depth + 1, node);
    node.y = node.children.length ? (node.children[0].y + node.children.at(-1).y) / 2 : (rows++ + 0.5) * ROW;
  };
  place(root, 0);
  const column = (100 - SUBJECT_WIDTH) / Math.max(2, ...placed.map(node => node.depth));
  for (const node of placed) {
    node.x = node.depth && SUBJECT_WIDTH + (node.depth - 1) * column + GAP;
    node.width = node.depth ? column - GAP : SUBJECT_WIDTH;
  }
  return { placed, height: rows * ROW };
}

function edge({ parent, x, y, via }) {
  const start = parent.x + parent.width;
  const middle = (start + x) / 2;
  return h(via ? "path.indirect" : "path", {
    d: `M${start} ${parent.y}C${middle} ${parent.y} ${middle} ${y} ${x} ${y}`,
  });
}

/** A node is narrow, and has to show the match. */
function nearItsMatch(hit) {
  const cut = (hit.highlight?.[0] ?? 0) - LEAD;
  if (cut <= 1) return hit;
  return { snippet: `…${[...hit.snippet].slice(cut).join("")}`, highlight: hit.highlight.map(at => at - cut + 1) };
}

function box({ key, hit, name, lines, via, x, y, width, parent }) {
  const style = { left: `${x}%`, top: `${y}px`, width: `${width}%` };
  if (!parent) return h("div.node.subject", { style }, h("code", name));
  const cited = `${name}:${lines.join(", ")}`;
  const onclick = () => {
    const row = [...document.querySelectorAll("[data-place]")].find(each => each.dataset.place === key);
    row?.scrollIntoView({ block: "center" });
    row?.focus({ focusVisible: true });
  };
  const title = via ? `${cited}, by ${via}, from ${parent.name}` : cited;
  return h(
    "button.node",
    { style, title, onclick },
    h("span.cite", h("strong", cited), via && h("span", via)),
    hit && snippet(nearItsMatch(hit)),
  );
}

export function graph(subject, hits, hasMore) {
  const indirect = hits.filter(hit => hit.via);
  if (!indirect.length) return null;
  const { placed, height } = layOut(merge(tree(subject, hits, indirect.slice(0, MOST_INDIRECT))));
  const edges = h(
    "svg",
    { viewBox: `0 0 100 ${height}`, preserveAspectRatio: "none", "aria-hidden": "true" },
    placed.slice(1).map(edge),
  );
  const note =
    indirect.length > MOST_INDIRECT
      ? `to the first ${MOST_INDIRECT} of ${indirect.length} indirect dependents`
      : "to the lines that depend on it without spelling it";
  return card(
    ["Chains", quiet(note, hasMore && ", among the hits loaded so far")],
    h("div.graph", h("div", { style: { height: `${height}px` } }, edges, placed.map(box))),
  );
}
