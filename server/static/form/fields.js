// Chooses the field for a schema, and builds those that hold others.
// `at` is where a field stands: { root, form, path, title, required, value, isItem }.
import { fill, h } from "../core/dom.js";
import { isRecord, isSame } from "../core/json.js";
import { label } from "../core/words.js";
import { icon } from "../ui/icons.js";
import { button, disclosure, iconButton, select } from "../ui/parts.js";
import { Unreadable, grouped, ifReadable } from "./frame.js";
import { isJq, jqField } from "./jq.js";
import { booleanField, enumField, jsonField, numberField, stringField } from "./scalars.js";
import { EXPRESSION, fits, kindOf, resolve } from "./schema.js";

// Past these a value is written as JSON, so no schema can make the page hang.
const MAX_DEPTH = 12;
const MAX_FIELDS = 500;
const FEW = 4;

const isBlank = value => value == null || value === "" || isSame(value, []) || isSame(value, {});
const below = (at, step, more) => ({ root: at.root, form: at.form, path: [...at.path, step], ...more });

/** An annotation on a wrapper is about the text inside it. */
const annotated = (schema, wrapper) =>
  wrapper[EXPRESSION] ? { [EXPRESSION]: wrapper[EXPRESSION], ...schema } : schema;

export function field(given, at) {
  const schema = resolve(given, at.root);
  const kind = at.form.made++ > MAX_FIELDS || at.path.length > MAX_DEPTH ? "json" : kindOf(schema);
  if (kind === "string" && isJq(schema[EXPRESSION])) return jqField(schema, at);
  if (kind === "object" && at.path.length && !at.required && !at.isItem && at.value == null)
    return optionalField(schema, at);
  return KINDS[kind](schema, at);
}

/**
 * A field for a stored value. Until it is changed it gives that value back as it came, since a control cannot hold
 * every value: an empty text, a null, a carriage return, or a key that the schema does not name.
 */
function heldField(given, at) {
  const made = field(given, at);
  // A list of choices may have been narrowed, and then a value that is no longer in it has to go.
  if (at.value === undefined || (at.value !== null && kindOf(resolve(given, at.root)) === "enum")) return made;
  const untouched = ifReadable(made);
  const read = () => {
    const value = made.read();
    return isSame(value, untouched) ? at.value : value;
  };
  return { ...made, read };
}

/** Made only when it is asked for, so a schema may refer to itself. */
function optionalField(schema, at) {
  let inner;
  const holder = h(
    "div",
    button(
      [icon("plus"), at.title],
      () => {
        inner = objectField(schema, at);
        fill(holder, inner.node).querySelector("input, textarea, select")?.focus();
      },
      "small",
    ),
  );
  return {
    node: holder,
    read: () => inner?.read(),
    child: step => inner?.child(step),
    mark: message => inner?.mark(message),
  };
}

function objectField(schema, at) {
  const required = schema.required ?? [];
  const start = isRecord(at.value) ? at.value : {};
  const fields = new Map();
  const variables = () => fields.has("kwargs") && ifReadable(fields.get("kwargs"));
  const defaults = new Map();
  for (const [name, given] of Object.entries(schema.properties ?? {})) {
    const value = Object.hasOwn(start, name) ? start[name] : undefined;
    const place = below(at, name, {
      title: String(given.title ?? label(name)),
      required: required.includes(name),
      value,
      variables,
    });
    // Templated text has its expression in `content`, and that one's variables in `kwargs`.
    fields.set(name, heldField(name === "content" ? annotated(given, schema) : given, place));
    defaults.set(name, resolve(given, at.root).default);
  }

  const rank = name => at.form.first.indexOf([...at.path.filter(step => typeof step === "string"), name].join("."));
  const isSet = name => !isBlank(start[name]) && !isSame(start[name], defaults.get(name));
  const order = name => (rank(name) >= 0 ? rank(name) : required.includes(name) ? -1 : at.form.first.length);
  const ordered = [...fields.keys()].sort((one, other) => order(one) - order(other));
  let open = ordered.filter(name => at.form.showAll || required.includes(name) || rank(name) >= 0 || isSet(name));
  if (!open.length || ordered.length <= FEW) open = ordered.slice(0, FEW);
  const nodes = list =>
    h(
      "div.fields",
      list.map(name => fields.get(name).node),
    );
  const folded = ordered.filter(name => !open.includes(name));

  const read = () => {
    const entries = [...fields].map(([name, each]) => [name, each.read()]);
    const isSent = ([name, value]) =>
      value !== undefined && (required.includes(name) || name in start || !isSame(value, defaults.get(name)));
    const sent = entries.filter(isSent);
    return sent.length || at.required ? Object.fromEntries(sent) : undefined;
  };
  return grouped(
    schema,
    at,
    [nodes(open), folded.length > 0 && disclosure(`More options (${folded.length})`, nodes(folded))],
    read,
    step => fields.get(step),
  );
}

function choiceName(choice, isExpression) {
  const tag = Object.values(choice.properties ?? {}).find(each => each.enum?.length === 1)?.enum[0];
  const names = { string: isExpression ? "Expression" : "Text", integer: "Number", array: "List" };
  return label(String(tag ?? choice.title ?? names[choice.type] ?? choice.type ?? "Listed"));
}

/** Among many kinds of object, a whole one can also be written as JSON. */
function choiceField(schema, at) {
  const { choices } = schema;
  const names = [
    ...choices.map(each => choiceName(each, EXPRESSION in schema)),
    ...(choices.length > FEW ? ["As JSON"] : []),
  ];
  const first = Math.max(
    0,
    choices.findIndex(each => fits(each, at.value)),
  );
  const holder = h("div");
  const made = [];
  let current;
  const show = () => {
    const index = Number(picker.value);
    const chosen = { description: schema.description, ...annotated(choices[index] ?? {}, schema) };
    const value = (index === first ? at.value : undefined) ?? (chosen.properties && {});
    current = choices[index]
      ? (made[index] ??= field(chosen, { ...at, value }))
      : jsonField(chosen, { ...at, value: ifReadable(current) });
    fill(holder, current.node);
  };
  const picker = select(
    `Kind of ${at.title}`,
    names.map((name, index) => [String(index), name]),
    String(first),
    show,
  );
  show();
  return {
    node: h("div.choice", picker, holder),
    read: () => current.read(),
    child: step => current.child?.(step),
    mark: message => current.mark(message),
  };
}

/** Rows that can be added and removed. `make` gives a row's `{ node }` from its start value and number. */
function rows(at, starts, make) {
  const all = [];
  const holder = h("div.items");
  let made = 0;
  const append = start => {
    const row = make(start, made++);
    const remove = () => {
      all.splice(all.indexOf(row), 1);
      node.remove();
      add.focus();
    };
    const node = h("div.item", row.node, iconButton("close", `Remove from ${at.title}`, remove));
    all.push(row);
    holder.append(node);
    return node;
  };
  const add = button(
    [icon("plus"), "Add"],
    () => append().querySelector("input, textarea, select:not(.choice > *)")?.focus(),
    "small",
  );
  add.ariaLabel = `Add to ${at.title}`;
  for (const start of starts) append(start);
  return { all, content: [holder, h("div", add)] };
}

function arrayField(schema, at) {
  const items = annotated(resolve(schema.items, at.root), schema);
  const start = [at.value ?? schema.default ?? []].flat();
  const orNothing = values =>
    values.length || at.required || start.length || Array.isArray(at.value) ? values : undefined;
  if (items.enum) {
    const boxes = items.enum.map(value => h("input", { type: "checkbox", checked: start.includes(value) }));
    const content = h(
      "div.checks",
      boxes.map((box, index) => h("label", box, String(items.enum[index]))),
    );
    return grouped(schema, at, content, () => orNothing(items.enum.filter((_, index) => boxes[index].checked)));
  }
  const item = (value, index) =>
    heldField(items, below(at, index, { title: `${at.title} ${index + 1}`, value, isItem: true }));
  const { all, content } = rows(
    at,
    !start.length && at.required && items.type === "string" ? [undefined] : start,
    item,
  );
  const filled = () => all.filter(each => each.read() !== undefined);
  return grouped(
    schema,
    at,
    content,
    () => orNothing(filled().map(each => each.read())),
    step => filled()[step],
  );
}

function recordField(schema, at) {
  const entry = ([name, value] = [], index = 0) => {
    const key = h("input", { "aria-label": `${at.title} name ${index + 1}`, placeholder: "Name", value: name });
    const inner = heldField(
      annotated(schema.additionalProperties, schema),
      below(at, index, { title: `${at.title} value ${index + 1}`, value, isItem: true }),
    );
    return { ...inner, key, node: h("div.entry", key, inner.node) };
  };
  const { all, content } = rows(at, Object.entries(at.value ?? {}), entry);
  const named = name => all.find(each => each.key.value === name);
  const read = () => {
    const filled = all.filter(each => each.read() !== undefined);
    const faulty = filled.find(each => !each.key.value || named(each.key.value) !== each);
    if (faulty) throw new Unreadable(faulty, "Needs a name of its own");
    return filled.length || at.required
      ? Object.fromEntries(filled.map(each => [each.key.value, each.read()]))
      : undefined;
  };
  return grouped(schema, at, content, read, named);
}

const KINDS = {
  string: stringField,
  number: numberField,
  boolean: booleanField,
  enum: enumField,
  json: jsonField,
  object: objectField,
  array: arrayField,
  record: recordField,
  choice: choiceField,
};
