import { envelope } from "../core/api.js";
import { h } from "../core/dom.js";
import { counted } from "../core/words.js";
import { recordHref } from "../ui/hits.js";
import { pager } from "../ui/list.js";
import { page } from "../ui/page.js";
import { badge, empty, quiet, select } from "../ui/parts.js";
import { liveSearch } from "../ui/search.js";

const SOURCES = [
  ["", "Everything"],
  ["fact", "Facts"],
  ["session", "Work log"],
  ["vision", "Vision"],
  ["doc", "Docs"],
];

function marked(text, query) {
  const words = query.match(/[\p{L}\p{N}]{3,}/gu);
  return words
    ? text
        .split(new RegExp(`(?<![\\p{L}\\p{N}])((?:${words.join("|")})\\p{L}*)`, "iu"))
        .map((piece, index) => (index % 2 ? h("mark", piece) : piece))
    : text;
}

const result = query => found =>
  h(
    "li",
    h(
      "a.stack.tight",
      { href: recordHref(found.typedId, { line: found.sourceType === "doc" && found.line }), "data-row": true },
      h(
        "span.line",
        badge(found.sourceType),
        quiet(found.citation),
        found.matchedBy !== "lexical" && badge("by meaning", "accent"),
      ),
      found.sourceType !== "doc" && !found.snippet.startsWith(found.title) && h("strong", marked(found.title, query)),
      h(found.sourceType === "doc" ? "code.text" : "span.text", marked(found.snippet, query)),
    ),
  );

export default async function recall(route) {
  const source = select("Source", SOURCES, route.query.get("source"), () => search.again());

  async function answer(query, signal) {
    if (!query)
      return empty(
        "memory",
        "Ask in your own words",
        "Recall searches facts, the work log, vision and indexed files, and cites what it finds.",
      );
    const fetchAfter = cursor =>
      envelope("recall", { query, cursor, limit: 20, sources: source.value ? [source.value] : [] }, signal);
    const first = await fetchAfter();
    if (!first.data.length) return empty("search", "Nothing was found", "Try fewer words, or other ones.");
    const rows = h("ol.rows", first.data.map(result(query)));
    const tally = Object.entries(first.meta.bySource)
      .filter(([, count]) => count)
      .map(([noun, count]) => counted(count, noun));
    return [
      h("p.quiet", { role: "status" }, tally.join(" · ")),
      h(
        "div.card",
        rows,
        pager(first, fetchAfter, more => rows.append(...more.map(result(query)))),
      ),
    ];
  }

  const search = await liveSearch(route, {
    name: "query",
    title: "Question",
    placeholder: "When do the backups run?",
    answer,
    options: () => ({ source: source.value }),
  });
  return page(route, { actions: source }, search.box, search.results);
}
