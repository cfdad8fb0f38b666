import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { href } from "../core/router.js";
import { size } from "../core/words.js";
import { block } from "../ui/code.js";
import { list } from "../ui/list.js";
import { page, recordPage } from "../ui/page.js";
import { badge, code, empty, quiet, time } from "../ui/parts.js";

const AROUND = 1000;

export default async function docs(route) {
  return page(
    route,
    {},
    await list(route, {
      operation: "docs.list",
      filters: [
        { name: "source", title: "Root" },
        { name: "project", title: "Project" },
        { name: "scopes", title: "Lane" },
      ],
      link: doc => href("memory/docs", doc.id),
      columns: {
        Path: doc => code(doc.path),
        Root: doc => doc.source,
        Lane: doc => code(doc.scope),
        Size: doc => size(doc.size),
        Changed: doc => quiet(time(doc.updatedAt)),
      },
      nothing: ["file", "No docs", "The files of each indexed root are listed here."],
    }),
  );
}

/** A long file is drawn only around the line that was asked for. */
function numbered(text, wanted) {
  const lines = text.split("\n");
  const start = Math.max(0, wanted - AROUND);
  const shown = lines.slice(start, start + 2 * AROUND);
  const row = (line, index) =>
    h(
      "span.source-line",
      { "data-reveal": start + index + 1 === wanted },
      h("span.number", start + index + 1),
      h("span", line),
    );
  return [
    shown.length < lines.length && quiet(`Lines ${start + 1} to ${start + shown.length} of ${lines.length}.`),
    block(shown.map(row)),
  ];
}

export async function detail(route) {
  const doc = await call("docs.get", { id: `doc:${route.id}` }, route.signal);
  return recordPage(
    route,
    {
      title: doc.path,
      badges: badge(`lane ${doc.scope}`),
      lead: [`${doc.source} · ${size(doc.size)} · changed `, time(doc.updatedAt), " · secrets are masked"],
    },
    doc.text === null
      ? empty("file", "Its text is not stored", "It is too large, or a link.")
      : numbered(doc.text, Number(route.query.get("line"))),
  );
}
