// The one form. It is drawn from a JSON Schema, and marks the fields that the server refuses.
import { fill, h } from "../core/dom.js";
import { sentence } from "../core/words.js";
import { problem } from "../ui/parts.js";
import { field } from "./fields.js";
import { Unreadable, ifReadable } from "./frame.js";
import { resolve } from "./schema.js";

/** A refusal's message is "path: rule; path: rule". */
function ruleFor(path, { message, fields }) {
  const start = `; ${message}`.indexOf(`; ${path}: `);
  if (start < 0) return message;
  const rest = message.slice(start + path.length + 2);
  const ends = fields.map(other => rest.indexOf(`; ${other.path}: `)).filter(end => end >= 0);
  return rest.slice(0, Math.min(rest.length, ...ends));
}

function topField(schema, at) {
  try {
    const whole = resolve(schema, at.root);
    const hasFields = Object.keys(whole.properties ?? {}).length > 0;
    if (!hasFields && (whole.properties || whole.additionalProperties === false)) return { read: () => ({}) };
    return field(whole, hasFields ? { ...at, title: null } : at);
  } catch {
    // Tools and questions bring schemas of their own. One that makes no sense still takes JSON.
    return field({}, at);
  }
}

/**
 * `root` is what references point into, and `prefix` where the form's value stands in the request. `first` names the
 * optional fields to show unfolded, and `variables` gives more for its jq editors. `onsubmit` gets the value, and may
 * throw. `buttons` stand beside the main one.
 */
export function schemaForm({
  schema,
  root = schema,
  values,
  first = [],
  showAll,
  variables,
  prefix,
  submit,
  buttons,
  onsubmit,
  onchange,
}) {
  const body = h("div");
  const failure = h("div");
  let top;

  function redraw(next, value) {
    const focused = body.contains(document.activeElement) && document.activeElement.name;
    top = topField(next, {
      root,
      form: { first, showAll, variables, made: 0 },
      path: [],
      title: "Value",
      required: true,
      value,
    });
    fill(body, top.node);
    if (focused) node.elements[focused]?.focus?.();
  }

  /** Takes pairs of a path and a rule, and gives whether each has found a field. */
  function mark(faults) {
    fill(failure);
    for (const fault of node.querySelectorAll(".fault")) fill(fault);
    for (const control of node.querySelectorAll("[aria-invalid]")) control.ariaInvalid = null;
    const placed = faults.filter(([path, rule]) => {
      const steps = path.split(".");
      if (steps[0] === prefix) steps.shift();
      let found = top;
      while (steps.length && found.child?.(steps[0])) found = found.child(steps.shift());
      if (found !== top) found.mark(sentence(steps.length ? `${steps.join(".")} ${rule}` : String(rule)));
      return found !== top;
    });
    return placed.length > 0 && placed.length === faults.length;
  }

  /** Hands the form's value to some work, and shows any refusal in place. */
  async function attempt(work) {
    mark([]);
    try {
      await work(top.read());
    } catch (error) {
      if (error.name === "AbortError") return;
      if (error instanceof Unreadable) error.field.mark(error.message);
      else if (!mark((error.fields ?? []).map(({ path }) => [path, ruleFor(path, error)])))
        fill(failure, problem(error));
      (node.querySelector(".fault:not(:empty)") ?? failure).scrollIntoView({ block: "nearest" });
      node.querySelector("[aria-invalid]")?.focus();
    }
  }

  const main = h("button.button.primary", submit);
  const node = h("form.form", { novalidate: true }, body, failure, h("div.buttons", buttons, submit && main));
  node.addEventListener("submit", async event => {
    event.preventDefault();
    if (main.ariaDisabled) return;
    main.ariaDisabled = "true";
    await attempt(onsubmit);
    main.ariaDisabled = null;
  });
  node.addEventListener(
    "keydown",
    event => event.key === "Enter" && (event.metaKey || event.ctrlKey) && node.requestSubmit(),
  );
  node.addEventListener("change", ({ target }) => {
    const value = onchange && ifReadable(top);
    if (value) onchange(target.name.split(".")[0] || undefined, value);
  });
  redraw(schema, values);
  return { node, attempt, mark, redraw, read: () => top.read() };
}
