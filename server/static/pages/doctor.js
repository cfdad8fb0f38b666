import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { refresh } from "../core/router.js";
import { session } from "../core/session.js";
import { counted, sentence } from "../core/words.js";
import { icon } from "../ui/icons.js";
import { page } from "../ui/page.js";
import { button, card, code, prose, quiet, toneOf } from "../ui/parts.js";

const TITLES = { fail: "Failures", warn: "Warnings", ok: "In order" };

const finding = ({ code: name, status, message, fix, repairable }) =>
  h(
    "li.finding",
    h(`span.tone.${toneOf(status)}`, icon(status === "ok" ? "check" : "alert")),
    h(
      "div",
      h("p", prose(sentence(message))),
      fix && h("p.quiet", prose(sentence(fix)), repairable && prose(" `taikit doctor --fix` repairs this.")),
    ),
    quiet(code(name)),
  );

export default async function doctor(route) {
  const { findings } = await call("doctor", {}, route.signal);
  const { version, database } = session.status;
  const group = ([status, title]) => {
    const its = findings.filter(each => each.status === status);
    return its.length > 0 && card([title, quiet(counted(its.length, "check"))], h("ul.rows", its.map(finding)));
  };
  return page(
    route,
    { lead: `taikit ${version} on ${database}`, actions: button("Check again", refresh) },
    h("div.stack", Object.entries(TITLES).map(group)),
  );
}
