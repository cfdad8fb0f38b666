// What surrounds every field: its label, its help, and the place where a refusal is shown.
import { fill, h, newId } from "../core/dom.js";
import { prose } from "../ui/parts.js";

function notes(schema, described) {
  const help = h("p.help", { id: newId() }, prose(schema.description && String(schema.description)));
  const fault = h("p.fault", { id: newId() });
  described.setAttribute("aria-describedby", `${help.id} ${fault.id}`);
  return { help, fault };
}

function marker(fault, control) {
  return message => {
    fill(fault, message);
    control.ariaInvalid = "true";
    for (let at = fault.closest("details"); at; at = at.parentElement.closest("details")) at.open = true;
  };
}

const star = isRequired => isRequired && h("span.required", { "aria-hidden": "true" });

/** A field with one control. `read` gives its value, or undefined if it is empty. */
export function framed(schema, { title, required, path, isItem }, control, read, below) {
  Object.assign(control, { id: newId(), name: path.join("."), ariaRequired: required ? "true" : null });
  const { help, fault } = notes(schema, control);
  const caption = h(isItem ? "label.unseen" : "label", { for: control.id }, title, star(required));
  const node =
    control.type === "checkbox"
      ? h("div.field.toggle", control, caption, help, fault)
      : h("div.field", caption, control, fault, help, below);
  return { node, read, mark: marker(fault, control) };
}

/** A field that holds others. `child` finds one by a step of a refusal's path. */
export function grouped(schema, { title, required, isItem }, content, read, child) {
  const node = h(title ? "fieldset.field" : "div.field");
  const { help, fault } = notes(title ? schema : {}, node);
  fill(node, title && h(isItem ? "legend.unseen" : "legend", title, star(required)), help, fault, content);
  return { node, read, child, mark: marker(fault, {}) };
}

/** Thrown by a `read` whose text is no value at all. */
export class Unreadable extends Error {
  constructor(field, message) {
    super(message);
    this.field = field;
  }
}

export function ifReadable(field) {
  try {
    return field.read();
  } catch (error) {
    if (error instanceof Unreadable) return undefined;
    throw error;
  }
}
