// The reference. It is drawn from the live document, so a plugin's operations are in it too.
import { ROOT, operation, request, send } from "../core/api.js";
import { contract } from "../core/contract.js";
import { fill, h } from "../core/dom.js";
import { parseJson } from "../core/json.js";
import { href } from "../core/router.js";
import { may } from "../core/session.js";
import { counted, label } from "../core/words.js";
import { inputSchema, operationForm } from "../form/operation.js";
import { resolve, typeName } from "../form/schema.js";
import { block, json } from "../ui/code.js";
import { confirm } from "../ui/dialog.js";
import { table, twoLines } from "../ui/list.js";
import { page, recordPage } from "../ui/page.js";
import {
  badge,
  button,
  card,
  code,
  copyButton,
  empty,
  external,
  padded,
  properties,
  prose,
  quiet,
} from "../ui/parts.js";
import { liveSearch } from "../ui/search.js";

const quoted = text => `'${String(text).replaceAll("'", "'\\''")}'`;
const method = ({ method: name }) => h(`code.method.${name.toLowerCase()}`, name);

const row = described =>
  h(
    "li",
    h(
      "a.endpoint",
      { href: href("api", described.operationId), "data-row": true },
      method(described),
      code(described.path),
      h("span.quiet.clamp", prose(described.summary)),
    ),
  );

export default async function reference(route) {
  const { operations } = await contract();
  const offered = [...operations.values()].filter(each => may(each.operationId));
  async function answer(typed) {
    const words = typed.toLowerCase().split(/\s+/);
    const found = offered.filter(each =>
      words.every(word =>
        `${each.operationId} ${each.method} ${each.path} ${each.summary}`.toLowerCase().includes(word),
      ),
    );
    if (!found.length) return empty("search", "No operation matches", "Only those that you may call are listed.");
    const groups = [...Map.groupBy(found, each => each.tags?.[0] ?? "other")].sort(([one], [other]) =>
      one.localeCompare(other),
    );
    return groups.map(([tag, its]) => card(label(tag), h("ul.rows", its.map(row))));
  }
  const search = await liveSearch(route, {
    name: "find",
    title: "Find an operation",
    placeholder: "A name, path or word",
    answer,
    options: () => ({}),
  });
  const actions = external(new URL("openapi.json", ROOT).href, "openapi.json");
  return page(
    route,
    { lead: `The ${counted(offered.length, "operation")} that you may call.`, actions },
    search.box,
    search.results,
  );
}

function fields(title, schema, document) {
  const isRequired = name => title === "Input" && schema.required.includes(name);
  const rows = Object.entries(schema.properties ?? {}).sort(([one], [other]) => isRequired(other) - isRequired(one));
  const columns = {
    Field: ([name, each]) =>
      twoLines([code(name), " ", isRequired(name) && badge("required")], prose(each.description)),
    Type: ([, each]) => quiet(typeName(each, document)),
  };
  return rows.length > 0 && card(title, table(rows, { columns }));
}

/** What is inside the envelope, or inside its list. */
function replySchema(described, document) {
  const success = Object.entries(described.responses).find(([status]) => status < 300)?.[1];
  const whole = resolve(success?.content?.["application/json"]?.schema, document);
  const data = resolve(whole.properties?.data ?? whole, document);
  return data.type === "array" ? resolve(data.items, document) : data;
}

async function tryIt(described, signal) {
  const name = described.operationId;
  const shown = h("div", { role: "status" });
  async function onsubmit(input) {
    if (
      operation(name).destructive &&
      !(await confirm(`Run ${name}?`, h("p", "This is the real server, and it cannot be undone."), "Run"))
    )
      return;
    fill(shown);
    const started = performance.now();
    const response = await send(request(name, input), signal);
    const text = await response.text();
    const isJson = text && response.headers.get("Content-Type") === "application/json";
    fill(
      shown,
      card(
        ["Response", badge(String(response.status), "good"), quiet(`${Math.round(performance.now() - started)} ms`)],
        isJson ? json(parseJson(text)) : block(text),
      ),
    );
  }
  const asCurl = input => {
    const { url, body } = request(name, input);
    const command = `curl -X ${described.method} -H "x-api-key: $TAIKIT_API_KEY" ${body ? `-d ${quoted(body)} ` : ""}${quoted(url)}`;
    fill(shown, card(["Command", h("span.push", copyButton(command))], block(command)));
  };
  const form = await operationForm(name, {
    submit: "Send",
    onsubmit,
    buttons: button("Show as curl", () => form.attempt(asCurl)),
  });
  form.node.querySelector("input, textarea")?.setAttribute("autofocus", "");
  return [card("Try it", padded(form.node)), shown];
}

export async function detail(route) {
  const { document, operations } = await contract();
  const described = operations.get(route.id);
  if (!described || !may(route.id)) throw new Error("no operation that you may call has that name");
  const takesJson = !described.requestBody || "application/json" in described.requestBody.content;
  return recordPage(
    route,
    {
      title: route.id,
      lead: prose(described.summary),
      badges: described["x-taikit-destructive"] && badge("destructive"),
    },
    properties({
      Route: [method(described), " ", code(described.path)],
      Needs: code(described["x-taikit-permission"]) ?? "No credential",
    }),
    described.description && h("p", prose(described.description)),
    h(
      "div.halves",
      h(
        "div.stack",
        takesJson ? await tryIt(described, route.signal) : quiet("Its body is not JSON, so it has no form."),
      ),
      h(
        "div.stack",
        fields("Input", inputSchema(described, document), document),
        fields("Reply", replySchema(described, document), document),
      ),
    ),
  );
}
