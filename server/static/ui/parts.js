// The small pieces that every view is made of.
import { h } from "../core/dom.js";
import { absolute, relative, sentence } from "../core/words.js";
import { icon } from "./icons.js";
import { reportFailure, toast } from "./toast.js";

const TONES = {
  good: "ok active armed clear run allow executed approved answered ready",
  warn: "warn write ask waiting pending pending-approval uncertain initiated old incomplete missed unknown connect-required",
  bad: "fail failed error destructive block blocked forbidden unauthorized denied declined rejected revoked interrupted missing unreadable",
  accent: "running queued pinned",
};

export const toneOf = word => Object.keys(TONES).find(tone => TONES[tone].split(" ").includes(word)) ?? "plain";

export const badge = (word, tone = toneOf(word)) => h(`span.badge.${tone}`, word);

export const status = word => h(`span.status.${toneOf(word)}`, word);

export const quiet = (...text) => h("span.quiet", text);

export const code = text => text && h("code", text);

export const tags = words =>
  words?.length
    ? h(
        "span.tags",
        words.map(word => h("code.tag", word)),
      )
    : null;

/** The operator was never created, and has the epoch for that time. */
export const time = timestamp =>
  Date.parse(timestamp) > 0
    ? h("time", { datetime: timestamp, title: absolute(timestamp) }, relative(timestamp))
    : null;

export function updateTimes() {
  for (const each of document.querySelectorAll("time")) each.textContent = relative(each.dateTime);
}

/** Our own wording, in which `this` is code. */
export const prose = text => text?.split("`").map((piece, index) => (index % 2 ? h("code", piece) : piece));

/** Stored text becomes a link only if it is an http(s) address. */
export const external = (url, ...text) =>
  /^https?:\/\//i.test(url)
    ? h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, text)
    : h("span", text);

/** It ignores presses while its work runs, and reports a failure. It is not disabled, which would drop the focus. */
export function button(content, work, look = "") {
  const onclick = async () => {
    if (element.ariaDisabled) return;
    element.ariaDisabled = "true";
    try {
      await work();
    } catch (error) {
      reportFailure(error);
    }
    element.ariaDisabled = null;
  };
  const element = h(`button.button.${look}`, { type: "button", onclick }, content);
  return element;
}

export const iconButton = (name, title, work) =>
  Object.assign(button(icon(name), work, "bare"), { title, ariaLabel: title });

export const copyButton = text =>
  navigator.clipboard &&
  iconButton("copy", "Copy", () => navigator.clipboard.writeText(text).then(() => toast("Copied")));

export const notice = (tone, ...content) =>
  h(`div.notice.${tone}`, icon({ good: "check", plain: "info" }[tone] ?? "alert"), h("div", content));

export const problem = error => Object.assign(notice("bad", prose(sentence(error.message))), { role: "alert" });

export const empty = (name, title, text, ...more) =>
  h("div.empty", h("span.emblem", icon(name)), h("h2", title), h("p", prose(text)), more);

export const card = (title, ...content) =>
  h("section.card", title && h("header", [title].flat().map(asHeading)), content);

const asHeading = (each, index) => (index ? each : h("h2", each));

export const padded = (...content) => h("div.padded", content);

/** Names and values. A row with no value is left out. */
export function properties(rows) {
  const shown = Object.entries(rows).filter(([, value]) => value != null && value !== false && value !== "");
  return h(
    "dl.properties",
    shown.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );
}

export const disclosure = (summary, ...content) => h("details", h("summary", summary), content);

export function select(name, options, value, onchange) {
  const choices = options.map(each => (Array.isArray(each) ? each : [each, each]));
  const option = ([key, text]) => h("option", { value: key, selected: key === value }, text);
  return h("select", { "aria-label": name, onchange }, choices.map(option));
}
