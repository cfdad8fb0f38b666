// Reading JSON Schema: references, choices, and what kind of value a schema is about.
import { isRecord } from "../core/json.js";

export const EXPRESSION = "x-tai42-expression";
const resolved = new WeakMap();

function pointed(root, reference) {
  const steps = reference
    .split("/")
    .slice(1)
    .map(step => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  return reference.startsWith("#") ? steps.reduce((at, step) => at?.[step], root) : undefined;
}

const merged = (one, other) => ({
  ...one,
  ...other,
  ...(one.properties && other.properties && { properties: { ...one.properties, ...other.properties } }),
  ...(one.required && other.required && { required: [...one.required, ...other.required] }),
});

/**
 * A schema with `$ref` and `allOf` folded in, and with null taken out of its choices and noted as `nullable`.
 * What stands beside a reference wins. Real choices are left in `choices`.
 */
export function resolve(schema, root) {
  if (!isRecord(schema)) return {};
  if (!resolved.has(schema)) {
    // A reference that leads back to itself finds this, and so stands for any value.
    resolved.set(schema, {});
    resolved.set(schema, folded(schema, root));
  }
  return resolved.get(schema);
}

function folded(schema, root) {
  const { $ref, allOf, anyOf, oneOf, ...own } = schema;
  const inner = each => resolve(each, root);
  let whole = [$ref && inner(pointed(root, String($ref))), ...(allOf ?? []).map(inner), own]
    .filter(Boolean)
    .reduce(merged);
  const types = Array.isArray(whole.type) ? whole.type.map(type => ({ ...whole, type })) : undefined;
  const listed = (anyOf ?? oneOf)?.map(inner) ?? types;
  if (!listed || (whole.properties && !types)) return whole;
  if (types) whole = { ...whole, type: undefined };
  const choices = listed.filter(each => each.type !== "null");
  const nullable = choices.length < listed.length;
  if (choices.length === 1) return { ...choices[0], ...whole, type: choices[0].type, nullable };
  if (choices.every(each => each.enum || "const" in each))
    return { ...whole, enum: choices.flatMap(each => each.enum ?? [each.const]), nullable };
  return { ...whole, choices, nullable };
}

export function kindOf(schema) {
  if (schema.enum || "const" in schema) return "enum";
  if (schema.choices) return "choice";
  if (schema.properties && Object.keys(schema.properties).length) return "object";
  if (schema.type === "object")
    return isRecord(schema.additionalProperties) && Object.keys(schema.additionalProperties).length ? "record" : "json";
  return (
    { string: "string", integer: "number", number: "number", boolean: "boolean", array: "array" }[schema.type] ?? "json"
  );
}

export function fits(schema, value) {
  if (schema.enum) return schema.enum.includes(value);
  if (Array.isArray(value)) return schema.type === "array";
  if (isRecord(value) && schema.properties) {
    const agrees = ([name, each]) =>
      Object.hasOwn(schema.properties, name) && (schema.properties[name].enum?.includes(each) ?? true);
    return Object.entries(value).every(agrees);
  }
  return typeof value === (schema.type === "integer" ? "number" : schema.type);
}

/** A type in a few words, for the reference. */
export function typeName(given, root, depth = 0) {
  const schema = resolve(given, root);
  if (depth > 3) return "…";
  if (schema.enum) return schema.enum.length > 6 ? "one of a list" : schema.enum.join(" | ");
  if (schema.choices) return schema.choices.map(each => typeName(each, root, depth + 1)).join(" | ");
  if (schema.type === "array") return `list of ${typeName(schema.items, root, depth + 1)}`;
  return schema[EXPRESSION]?.language ?? (schema.properties && schema.title) ?? schema.type ?? "any";
}
