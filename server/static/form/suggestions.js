// Names to pick from, for the fields of taikit's own operations that name a role, a principal or a tool.
import { call } from "../core/api.js";
import { h, newId } from "../core/dom.js";
import { may } from "../core/session.js";

const LISTS = new Map([
  ["role", "roles.list"],
  ["principal", "principals.list"],
  ["tool", "tools.list"],
  ["tools", "tools.list"],
]);
const MOST = 200;

/** They are fetched when the field is first entered. Without them it is still a field. */
export function suggestions(control, path) {
  const operation = LISTS.get(path.findLast(step => typeof step === "string"));
  if (!operation || !may(operation)) return null;
  const names = h("datalist", { id: newId() });
  const load = () =>
    call(operation, { limit: MOST }).then(
      all => names.append(...all.map(({ name }) => h("option", { value: name }))),
      () => {},
    );
  control.setAttribute("list", names.id);
  control.addEventListener("focus", load, { once: true });
  return names;
}
