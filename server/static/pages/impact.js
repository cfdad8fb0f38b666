import { envelope } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { href } from "../core/router.js";
import { holdsLane } from "../core/session.js";
import { counted, number, sentence } from "../core/words.js";
import { hitGroups } from "../ui/hits.js";
import { icon } from "../ui/icons.js";
import { pager } from "../ui/list.js";
import { page } from "../ui/page.js";
import { badge, button, empty, notice, prose, quiet, time } from "../ui/parts.js";
import { liveSearch, toggle } from "../ui/search.js";
import { graph } from "./impact-graph.js";

const PAGE = 200;
const EXAMPLES = ["5432", "redis", "/srv/data", "DATABASE_URL"];

async function beginning(signal) {
  const { meta } = await envelope("docs.roots", { limit: 1 }, signal);
  if (!meta.available) {
    return empty(
      "folder",
      "Nothing is indexed yet",
      "On the server's machine, run `taikit docs ingest FOLDER`. Then ask here what depends on a port, host, path or name.",
    );
  }
  const examples = h(
    "p.tags",
    EXAMPLES.map(subject => h("a.chip", { href: href("impact", { subject }) }, subject)),
  );
  return empty(
    "impact",
    "Ask before you change it",
    `taikit searches ${counted(meta.available, "root")} and all that it stores, and follows variables, services and ranges to what never spells the name.`,
    examples,
  );
}

function verdict({ verdict: word, available, searched, subjects: [{ subject, dependents }], byKind }, { direct }) {
  const counts = Object.entries(dependents).map(([noun, count]) => counted(count, noun));
  const [tone, glyph, headline] = {
    // Without the chains, that no line spells it is not yet that nothing depends on it.
    clear: direct ? ["warn", "alert", "No line spells "] : ["good", "check", "Nothing depends on "],
    uncertain: ["warn", "alert", "No dependent was found, but that is not certain for "],
    dependents: ["accent", "impact", `${counted(available, "line")} ${available === 1 ? "depends" : "depend"} on `],
  }[word];
  return h(
    "div.verdict",
    { role: "status", "data-verdict": word },
    h(`span.emblem.${tone}`, icon(glyph)),
    h(
      "div",
      h("h2", headline, h("code", subject)),
      quiet(
        [
          ...counts,
          `${counted(searched, "file")} searched`,
          ...(direct ? ["indirect dependents were not looked for"] : []),
        ].join(" · "),
      ),
    ),
    h(
      "span.tags.push",
      Object.entries(byKind).map(([kind, count]) => badge(`${number(count)} ${kind}`)),
    ),
  );
}

function withheld(hits, count, showLane) {
  const hidden = hits.filter(hit => hit.snippet === null);
  const isHeld = hit => hit.sourceType === "doc" && holdsLane(hit.scope);
  const held = [...new Set(hidden.filter(isHeld).map(hit => hit.scope))];
  const why = [
    held.length > 0 && "a lane that you hold, and did not ask for",
    !hidden.every(isHeld) && "a lane or record that your key cannot read",
  ].filter(Boolean);
  const where = why.length ? `Their text is in ${why.join(", or ")}.` : "They are further down the list.";
  return notice(
    "plain",
    h(
      "div.line",
      h("span", h("strong", `${counted(count, "hit")} withheld. `), `They still count. ${where}`),
      h(
        "span.push.line",
        held.map(lane => button(`Show lane ${lane}`, () => showLane(lane), "small")),
      ),
    ),
  );
}

function answerView(first, asked, fetchAfter, showLane) {
  const { meta } = first;
  const hits = [...first.data];
  const found = h("div.stack");
  const { ignored } = meta.setAside;
  const add = more => {
    hits.push(...more);
    fill(
      found,
      meta.withheld > 0 && withheld(hits, meta.withheld, showLane),
      graph(meta.subjects[0].subject, hits, hits.length < meta.available),
      hitGroups(hits),
    );
  };
  add([]);
  return [
    verdict(meta, asked),
    meta.reasons.map(reason => notice("warn", prose(sentence(reason.message)))),
    meta.copies.map(copy =>
      notice(
        "plain",
        `${copy.source} is on ${copy.machine}, and was searched as it was stored `,
        time(copy.asOf) ?? "in part",
        ".",
      ),
    ),
    ignored > 0 && notice("plain", prose(`${counted(ignored, "line")} left out by a \`taikit:ignore\` comment.`)),
    found,
    meta.truncated && pager(first, fetchAfter, add),
    meta.nearMisses.length > 0 && [h("h2", "Near misses"), hitGroups(meta.nearMisses)],
  ];
}

export default async function impact(route) {
  const { query } = route;
  // A link may come from someone who holds more lanes.
  const lanes = query.getAll("lane").filter(holdsLane);
  const again = () => search.again();
  const direct = toggle("Direct only", "Only lines that spell the subject", query.has("direct"), again);
  const exact = toggle("Exact", "Longer words that hold the subject cast no doubt", query.has("exact"), again);
  const showLane = lane => lanes.push(lane) && again();

  async function answer(subject, signal) {
    if (!subject) return beginning(signal);
    const input = {
      subject,
      limit: PAGE,
      direct: direct.box.checked,
      exact: exact.box.checked,
      scopes: lanes.length ? [...new Set(["global", ...lanes])] : [],
    };
    const fetchAfter = cursor => envelope("impact", { ...input, cursor }, signal);
    return answerView(await fetchAfter(), input, fetchAfter, showLane);
  }

  const search = await liveSearch(route, {
    name: "subject",
    title: "Subject",
    placeholder: "A port, host, path, variable or tool",
    answer,
    options: () => ({ direct: direct.box.checked, exact: exact.box.checked, lane: lanes }),
  });
  // Files change while one is in the editor or the terminal, and an all-clear must not outlive that.
  const askAgain = () => search.results.querySelector("[data-verdict=clear]") && again();
  addEventListener("focus", askAgain, { signal: route.signal });
  return page(route, { actions: [direct.node, exact.node] }, search.box, search.results);
}
