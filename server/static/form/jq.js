// The editor of a field that declares itself a jq expression. The server runs it on the sample as it is typed.
import { call, latest } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { debounced } from "../core/timing.js";
import { json, jsonText } from "../ui/code.js";
import { badge, disclosure, prose, quiet } from "../ui/parts.js";
import { framed } from "./frame.js";
import { EXPRESSION } from "./schema.js";

const MOST_OUTPUTS = 20;

const accessor = name => (/^[A-Za-z_]\w*$/.test(name) ? `.${name}` : `.[${JSON.stringify(name)}]`);

/** A question or a tool may come with any annotation at all. One that is not as declared gets a plain input. */
export function isJq(annotation) {
  if (annotation?.language !== "jq") return false;
  const { label, blurb, returns, keys = [], variables = [], caveats = [] } = annotation;
  if (![keys, variables, caveats].every(Array.isArray)) return false;
  const entries = [...keys, ...variables];
  const texts = [label, blurb, returns, ...caveats, ...entries.flatMap(each => [each?.gloss, each?.blurb])];
  return (
    entries.every(each => typeof each?.name === "string") &&
    texts.every(text => text == null || typeof text === "string")
  );
}

/** Beside the declared variables, the whole form may have some, and the object around the field too. */
export function jqField(schema, at) {
  const { label, blurb, keys = [], variables = [], returns, caveats = [], sample } = schema[EXPRESSION];
  const result = h("output.result", { "aria-label": `Result of ${at.title}`, tabindex: "0" });
  const nextSignal = latest();

  const evaluate = debounced(async () => {
    const signal = nextSignal();
    if (!control.value.trim()) return fill(result);
    const samples = Object.fromEntries(variables.map(each => [each.name, each.sample ?? null]));
    const named = { ...samples, ...(await at.form.variables?.()), ...at.variables?.() };
    const { outputs, error } = await call(
      "expressions.eval",
      { expression: control.value, input: sample, variables: named },
      signal,
    ).catch(failure => ({ error: failure.message }));
    if (signal.aborted) return undefined;
    result.classList.toggle("failed", Boolean(error));
    return fill(
      result,
      error ??
        (outputs
          .slice(0, MOST_OUTPUTS)
          .map(each => jsonText(each, 0))
          .join("\n") ||
          "no output"),
    );
  });

  const chip = (text, title) => {
    const onclick = () => {
      control.setRangeText(text, control.selectionStart, control.selectionEnd, "end");
      control.focus();
      evaluate();
    };
    return h("button.chip", { type: "button", title, onclick }, text);
  };

  const control = h("textarea.mono", {
    rows: 1,
    spellcheck: "false",
    autocapitalize: "off",
    value: at.value,
    oninput: evaluate,
  });
  const glossary = [
    ...keys.map(each => [accessor(each.name), each.gloss]),
    ...variables.map(each => [`$${each.name}`, each.blurb]),
  ];
  const guide = h(
    "div.jq",
    result,
    h(
      "p.line",
      badge("jq", "accent"),
      label && h("span", h("code", "."), " is the ", h("strong", label)),
      quiet(prose(blurb)),
    ),
    glossary.length > 0 &&
      h(
        "p.tags",
        glossary.map(each => chip(...each)),
      ),
    returns && h("p.quiet", prose(returns)),
    (sample !== undefined || caveats.length + glossary.length > 0) &&
      disclosure(
        "Sample and notes",
        h(
          "ul",
          glossary.map(([name, gloss]) => h("li", h("code", name), " ", prose(gloss))),
          caveats.map(each => h("li", prose(each))),
        ),
        sample !== undefined && json(sample),
      ),
  );
  if (at.value) evaluate();
  return framed(schema, at, control, () => (control.value.trim() ? control.value : undefined), guide);
}
