// A record's versions, each as its difference from the one before.
import { envelope } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { counted } from "../core/words.js";
import { pager } from "./list.js";
import { badge, card, disclosure, quiet, time } from "./parts.js";

const MAX_CELLS = 4_000_000;
const LONGEST_OPEN = 24;

/** Lines marked " ", "-" or "+", by their longest common subsequence. */
function compare(before, after) {
  if (before.length * after.length > MAX_CELLS)
    return [...before.map(line => ["-", line]), ...after.map(line => ["+", line])];
  const common = Array.from({ length: before.length + 1 }, () => new Uint32Array(after.length + 1));
  for (let i = before.length - 1; i >= 0; i--) {
    for (let j = after.length - 1; j >= 0; j--) {
      common[i][j] = before[i] === after[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const marked = [];
  for (let i = 0, j = 0; i < before.length || j < after.length;) {
    if (before[i] === after[j]) {
      marked.push([" ", before[i++]]);
      j++;
    } else if (j === after.length || (i < before.length && common[i + 1][j] >= common[i][j + 1]))
      marked.push(["-", before[i++]]);
    else marked.push(["+", after[j++]]);
  }
  return marked;
}

export const diffView = marked =>
  h(
    "div.diff",
    marked.map(([sign, line]) => h({ "+": "ins", "-": "del" }[sign] ?? "div", `${sign} ${line}`)),
  );

function diff(before, after, context) {
  const marked = compare(before, after);
  const changed = marked.filter((_, at) =>
    marked.slice(Math.max(0, at - context), at + context + 1).some(([sign]) => sign !== " "),
  );
  if (changed.length > LONGEST_OPEN) return disclosure(counted(changed.length, "line"), diffView(changed));
  return changed.length ? diffView(changed) : quiet("Nothing changed.");
}

/** One line for each of these fields, and for each item or line in one. */
export const fieldLines = names => version =>
  names.flatMap(name =>
    [version[name] ?? []].flat().flatMap(value =>
      String(value)
        .split("\n")
        .map(line => `${name}: ${line}`),
    ),
  );

/** `lines` gives a version as text to compare, `context` how many stay around a change, and `restore` the way back. */
export async function history(operation, input, { lines, restore, context = 0 }, signal) {
  const fetchAfter = cursor => envelope(operation, { ...input, cursor }, signal);
  const first = await fetchAfter();
  const versions = [];
  const shown = h("ol.rows");
  const entry = (version, index) => {
    const earlier = versions[index + 1];
    const when = version.createdAt ?? version.updatedAt;
    return h(
      "li.stack.tight",
      h(
        "div.line",
        h("strong", `Version ${version.version}`),
        quiet([version.note, version.author].filter(Boolean).join(" · ")),
        quiet(time(when)),
        h("span.push", index ? restore(version) : badge("current")),
      ),
      (earlier || versions.length >= first.meta.available) &&
        diff(earlier ? lines(earlier) : [], lines(version), context),
    );
  };
  const add = more => {
    versions.push(...more);
    fill(shown, versions.sort((one, other) => other.version - one.version).map(entry));
  };
  add(first.data);
  return first.data.length > 0 && card("History", shown, first.meta.truncated && pager(first, fetchAfter, add));
}
