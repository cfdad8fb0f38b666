// Buttons that run an operation. Each is absent for a caller who may not, and asks first if it destroys.
import { call, operation } from "../core/api.js";
import { h } from "../core/dom.js";
import { refresh } from "../core/router.js";
import { may } from "../core/session.js";
import { confirm } from "./dialog.js";
import { icon } from "./icons.js";
import { button, problem } from "./parts.js";
import { reportFailure, toast } from "./toast.js";

async function finish(result, { done, after = refresh }) {
  if (done) toast(done);
  await after(result);
}

/** `subject` names what it acts on, `warning` makes it ask, `done` is said afterwards, and `after` gets the result. */
export function action(text, name, input, options = {}) {
  if (!may(name)) return null;
  const { destructive } = operation(name);
  const {
    subject = "this",
    warning = destructive && "This cannot be undone.",
    look = destructive ? "danger" : "",
  } = options;
  return button(
    text,
    async () => {
      if (warning && !(await confirm(`${text} ${subject}?`, h("p", warning), text))) return;
      try {
        await finish(await call(name, input), options);
      } catch (error) {
        if (!error.details?.dependents) throw error;
        if (await confirm("It is in use", problem(error), `${text} anyway`)) {
          await finish(await call(name, { ...input, force: true }), options);
        }
      }
    },
    look,
  );
}

/** Opens the operation's own form. The other options are those of `operationForm`. */
export function formAction(text, name, options = {}) {
  if (!may(name)) return null;
  return button(
    [options.look === "primary" && icon("plus"), text],
    async () => {
      const { askFor } = await import("../form/operation.js");
      await askFor(name, { title: text, ...options }, result => finish(result, options));
    },
    options.look,
  );
}

/** Edits a record: the form starts from its values, and sends only what was changed. */
export const editAction = (name, fixed, values, options) =>
  formAction("Edit", name, { fixed, values, changesOnly: true, submit: "Save", done: "Saved", ...options });

/** An unseen input, for a button to click. `take` gets the files that were chosen. */
export function filePicker(attributes, take) {
  const onchange = () =>
    take([...picker.files])
      .catch(reportFailure)
      .finally(() => (picker.value = ""));
  const picker = h("input", { type: "file", hidden: true, onchange, ...attributes });
  return picker;
}
