// The Markdown that models and people write, as elements. HTML stays text, and an image is a link, never a request.
import { h } from "../core/dom.js";
import { block } from "./code.js";
import { external } from "./parts.js";

const MAX_DEPTH = 8;
const INLINE = new RegExp(
  [
    /\\(?<escaped>[\\`*_[\]|~#])/,
    /`(?<code>[^`\n]+)`/,
    /\*\*(?<strong>[^\n]{1,500}?)\*\*/,
    /~~(?<del>[^\n~]{1,500})~~/,
    /(?<![\w*])(?<mark>[*_])(?<em>[^\s*_][^\n*_]{0,500})\k<mark>(?![\w*])/,
    /!?\[(?<text>[^\]\n]{1,500})\]\((?<url>[^\s)]{1,2000})\)/,
    /(?<bare>https?:\/\/[^\s<>"`]{0,2000}[^\s<>"`.,;:!?)])/,
  ]
    .map(each => each.source)
    .join("|"),
  "g",
);
const FENCE = /^\s*(```+|~~~+)/;
const HEADING = /^(#{1,6})\s+(.*)/;
const ITEM = /^(\s*)([-*+]|\d{1,9}[.)])\s+/;
const RULE = /^\s*(-{3,}|\*{3,})\s*$/;
const DIVIDER = /^(?=.*\|)(?=.*-)[\s|:-]+$/;

function inline(source) {
  const pieces = [];
  let end = 0;
  for (const found of source.matchAll(INLINE)) {
    const { escaped, code, text, url, bare } = found.groups;
    const tag = ["strong", "del", "em"].find(name => found.groups[name]);
    const styled = tag ? h(tag, inline(found.groups[tag])) : code && h("code", code);
    pieces.push(source.slice(end, found.index), escaped ?? styled ?? external(url ?? bare, text ?? bare));
    end = found.index + found[0].length;
  }
  return [pieces, source.slice(end)];
}

function takeWhile(lines, test) {
  const end = lines.findIndex(line => !test(line));
  return lines.splice(0, end < 0 ? lines.length : end);
}

function list(lines, depth) {
  const [, indent, marker] = lines[0].match(ITEM);
  const isInside = line => line.search(/\S/) > indent.length || !line.trim();
  const isNumbered = /\d/.test(marker);
  const items = [];
  for (let found; (found = lines[0]?.match(ITEM)) && found[1] === indent && /\d/.test(found[2]) === isNumbered;) {
    const first = lines.shift().slice(found[0].length);
    const rest = takeWhile(lines, isInside).map(line => line.slice(Math.min(found[0].length, line.search(/\S|$/))));
    items.push(h("li", blocks([first, ...rest], depth + 1)));
  }
  return isNumbered ? h("ol", { start: parseInt(marker, 10) }, items) : h("ul", items);
}

function table(lines) {
  const cells = (line, tag) =>
    h(
      "tr",
      line
        .trim()
        .replace(/^\||\|$/g, "")
        .split(/(?<!\\)\|/)
        .map(cell => h(tag, inline(cell.trim()))),
    );
  const [head] = lines.splice(0, 2);
  return h(
    "table",
    h("thead", cells(head, "th")),
    h(
      "tbody",
      takeWhile(lines, line => line.includes("|")).map(line => cells(line, "td")),
    ),
  );
}

function nextBlock(lines, depth) {
  const [line] = lines;
  if (FENCE.test(line)) {
    const [, fence] = lines.shift().match(FENCE);
    const text = takeWhile(lines, each => !each.trim().startsWith(fence)).join("\n");
    lines.shift();
    return block(text);
  }
  if (HEADING.test(line)) return h("h3", inline(lines.shift().match(HEADING)[2]));
  if (RULE.test(line)) return lines.shift() && h("hr");
  if (depth < MAX_DEPTH && ITEM.test(line)) return list(lines, depth);
  if (depth < MAX_DEPTH && line.startsWith(">")) {
    return h(
      "blockquote",
      blocks(
        takeWhile(lines, each => each.startsWith(">")).map(each => each.replace(/^> ?/, "")),
        depth + 1,
      ),
    );
  }
  if (line.includes("|") && DIVIDER.test(lines[1] ?? "")) return table(lines);
  const goesOn = each => each.trim() && ![FENCE, HEADING, ITEM, /^[>|]/].some(start => start.test(each));
  return h("p", inline([lines.shift(), ...takeWhile(lines, goesOn)].join("\n")));
}

function blocks(lines, depth) {
  const made = [];
  while (lines.length) {
    if (lines[0].trim()) made.push(nextBlock(lines, depth));
    else lines.shift();
  }
  return made;
}

export const markdown = text => h("div.markdown", blocks(text.split(/\r?\n/), 0));
