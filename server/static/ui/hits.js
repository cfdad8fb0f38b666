// The lines that depend on a subject, grouped by source and file, with the match marked.
import { h } from "../core/dom.js";
import { href } from "../core/router.js";
import { counted } from "../core/words.js";
import { icon } from "./icons.js";
import { badge, quiet } from "./parts.js";

const RECORD_VIEWS = {
  doc: "memory/docs",
  fact: "memory/facts",
  session: "memory/log",
  vision: "memory/vision",
  automation: "automations/all",
  key: "access/keys",
  role: "access/roles",
  app: "apps/all",
};

/** Where a typed id such as `fact:7` is shown, if anywhere. */
export function recordHref(typedId, query = {}) {
  const [, type, id] = typedId?.match(/^(\w+):(.+)$/) ?? [];
  return Object.hasOwn(RECORD_VIEWS, type) ? href(RECORD_VIEWS[type], id, query) : null;
}

export const placeOf = ({ source, path, line }) => JSON.stringify([source, path, line]);

export const viaText = via => [via.reason.replace("-", " "), via.name].filter(Boolean).join(" ");

/** The offsets count code points, and a string's own count UTF-16 units. */
export function snippet({ snippet: text, highlight }) {
  if (text === null) return h("span.withheld", icon("lock"), "Text withheld");
  if (!highlight) return h("code", text);
  const piece = (start, end) => [...text].slice(start, end).join("");
  return h("code", piece(0, highlight[0]), h("mark", piece(...highlight)), piece(highlight[1]));
}

function line(hit) {
  const address = hit.snippet !== null && recordHref(hit.typedId, { line: hit.line });
  return h(
    address ? "a.hit" : "div.hit",
    { href: address, "data-place": placeOf(hit), "data-row": true, tabindex: !address && "-1" },
    h("span.number", hit.line),
    snippet(hit),
    h(
      "span.notes",
      hit.within && quiet(hit.within),
      hit.snippet === null && hit.scope && badge(`lane ${hit.scope}`),
      hit.kind === "comment" && badge("comment"),
      hit.match === "partial" && badge("partial"),
      hit.via && badge(viaText(hit.via), "accent"),
    ),
  );
}

function file([path, hits]) {
  const [{ sourceType = "doc", title }] = hits;
  return h(
    "div.file",
    h(
      "h3",
      icon(sourceType === "doc" ? "file" : "memory"),
      path,
      sourceType !== "doc" && title !== hits[0].snippet && quiet(title),
    ),
    hits.toSorted((one, other) => one.line - other.line).map(line),
  );
}

export function hitGroups(hits) {
  const sourceOf = hit => ((hit.sourceType ?? "doc") === "doc" ? hit.source : "Stored in taikit");
  return [...Map.groupBy(hits, sourceOf)].map(([source, its]) =>
    h(
      "section.card",
      h("header", icon("folder"), h("h2", source), quiet(counted(its.length, "line"))),
      [...Map.groupBy(its, hit => hit.path)].map(file),
    ),
  );
}

/** What a call's arguments are depended on by, as an approval and the guard give it. */
export function consequences(impact) {
  return impact.map(({ subject, verdict, summary, hits }) =>
    h(
      "div.consequence",
      h(
        "div.line",
        h(`span.tone.${verdict === "clear" ? "good" : "warn"}`, icon(verdict === "clear" ? "check" : "alert")),
        h("strong", summary),
        hits.length > 0 && h("a.push", { href: href("impact", { subject }) }, "See all"),
      ),
      hits.map(hit => h("div.cited", quiet(hit.line ? `${hit.path}:${hit.line}` : hit.path), snippet(hit))),
    ),
  );
}
