// The form of any operation, from the live OpenAPI document.
import { call } from "../core/api.js";
import { contract } from "../core/contract.js";
import { h } from "../core/dom.js";
import { isSame } from "../core/json.js";
import { dialog } from "../ui/dialog.js";
import { button, prose } from "../ui/parts.js";
import { reportFailure } from "../ui/toast.js";
import { schemaForm } from "./form.js";
import { resolve } from "./schema.js";

/** Its path, query and body as one object, as the CLI has them. */
export function inputSchema(described, document) {
  const body = resolve(described.requestBody?.content["application/json"]?.schema, document);
  const parameters = (described.parameters ?? []).filter(each => each.in !== "header");
  return {
    type: "object",
    properties: {
      ...Object.fromEntries(parameters.map(each => [each.name, { description: each.description, ...each.schema }])),
      ...body.properties,
    },
    required: [...parameters.filter(each => each.required).map(each => each.name), ...(body.required ?? [])],
  };
}

/** A field that was emptied has to be sent too, as whatever stands for nothing. */
function changes(before, after, schema, document) {
  const emptied = name => {
    const { nullable, type } = resolve(schema.properties[name], document);
    return nullable ? null : { string: "", array: [], object: {} }[type];
  };
  const changed = Object.keys(schema.properties).filter(name => !isSame(before[name], after[name]));
  return Object.fromEntries(changed.map(name => [name, after[name] ?? emptied(name)]));
}

/** `fixed` fields are sent and not shown, and `without` are neither. The other options are those of `schemaForm`. */
export async function operationForm(name, { fixed = {}, without = [], changesOnly, onsubmit, ...options }) {
  const { document, operations } = await contract();
  const described = operations.get(name);
  const schema = inputSchema(described, document);
  for (const hidden of [...Object.keys(fixed), ...without]) delete schema.properties[hidden];
  const form = schemaForm({
    ...options,
    schema,
    root: document,
    onsubmit: typed => onsubmit({ ...(changesOnly ? changes(before, typed, schema, document) : typed), ...fixed }),
  });
  const before = form.read();
  return { ...form, described };
}

export async function askFor(name, { title, submit = title, ...options }, onDone) {
  const onsubmit = async input => {
    // An edit of nothing is still an edit to the server, and would void an automation's grants.
    if (options.changesOnly && isSame(input, options.fixed)) return element.close();
    const result = await call(name, input);
    element.close();
    return onDone(result).catch(reportFailure);
  };
  const form = await operationForm(name, {
    ...options,
    submit,
    onsubmit,
    buttons: button("Cancel", () => element.close()),
  });
  const element = dialog(title, h("p.quiet", prose(form.described.summary)), form.node);
}
