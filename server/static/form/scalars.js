// Fields for one value.
import { h } from "../core/dom.js";
import { isSame, parseJson } from "../core/json.js";
import { sentence } from "../core/words.js";
import { Unreadable, framed } from "./frame.js";
import { suggestions } from "./suggestions.js";

const LONGEST_LINE = 1999;

const shown = value => (typeof value === "string" ? value : JSON.stringify(value));

export function stringField(schema, at) {
  const rule = schema["x-taikit-rule"];
  const hint = schema.default || (/such as/.test(rule) && !/such as/i.test(schema.description) ? sentence(rule) : null);
  const isSecret = schema.writeOnly || schema.format === "password";
  const isLong = /\n/.test(at.value) || (schema.maxLength > LONGEST_LINE && (!rule || rule.startsWith("text")));
  const common = { value: at.value, placeholder: hint };
  const control =
    isLong && !isSecret
      ? h("textarea", { ...common, rows: 2 })
      : h("input", {
          ...common,
          type: isSecret ? "password" : "text",
          autocomplete: isSecret ? "new-password" : "off",
          autocapitalize: "off",
          spellcheck: "false",
        });
  return framed(schema, at, control, () => control.value || undefined, rule && suggestions(control, at.path));
}

/** Its text is read as JSON, which a number is too. */
function parsedField(schema, at, control, complaint) {
  const field = framed(schema, at, control, () => {
    try {
      return control.value.trim() ? parseJson(control.value.replace(/^\s*(-?)\./, "$10.")) : undefined;
    } catch {
      throw new Unreadable(field, complaint);
    }
  });
  return field;
}

export function numberField(schema, at) {
  const control = h("input.short", {
    inputmode: schema.minimum >= 0 && "decimal",
    value: shown(at.value ?? undefined),
    placeholder: schema.default,
  });
  return parsedField(schema, at, control, "Must be a number");
}

export function jsonField(schema, at) {
  const value =
    at.value == null || (!at.required && isSame(at.value, schema.default)) ? "" : JSON.stringify(at.value, null, 2);
  const control = h("textarea.mono", {
    rows: 1,
    spellcheck: "false",
    value,
    placeholder: schema.type === "object" ? '{"name": "value"}' : "JSON",
  });
  return parsedField(schema, at, control, "Must be JSON, in which text has double quotes");
}

export function enumField(schema, at, wording = shown) {
  const values = schema.enum ?? [schema.const];
  // A tag that tells one kind of object from another leaves nothing to choose.
  if (at.required && values.length === 1 && at.path.length > 1) return { read: () => values[0], mark() {} };
  const chosen = at.value ?? schema.default;
  const blank = h("option", { value: "" }, at.required ? "Choose…" : "Not set");
  const option = (value, index) =>
    h("option", { value: String(index), selected: isSame(value, chosen) }, wording(value));
  const control = h("select", (schema.default == null || at.required) && blank, values.map(option));
  return framed(schema, at, control, () => values[control.value]);
}

/** With no value and no default, an empty box would claim a "no" that is never sent. */
export function booleanField(schema, at) {
  const start = at.value ?? schema.default;
  if (start == null && !at.required)
    return enumField({ ...schema, enum: [true, false] }, at, value => (value ? "Yes" : "No"));
  const control = h("input", { type: "checkbox", checked: start === true });
  return framed(schema, at, control, () => control.checked);
}
