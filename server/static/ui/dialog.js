// Modal dialogs. The browser's own element holds the focus inside, and gives it back.
import { h, newId } from "../core/dom.js";
import { button, copyButton, iconButton, notice } from "./parts.js";

export function modal(selector, attributes, ...content) {
  const element = h(selector, { ...attributes, onclose: () => element.remove() }, content);
  document.body.append(element);
  element.showModal();
  return element;
}

export function dialog(title, ...content) {
  const id = newId();
  const head = h(
    "header",
    h("h2", { id }, title),
    iconButton("close", "Close", () => element.close()),
  );
  const element = modal("dialog", { "aria-labelledby": id }, head, h("div.stack", content));
  element.querySelector("input, textarea, select, [autofocus]")?.focus();
  return element;
}

const closed = element => new Promise(resolve => element.addEventListener("close", () => resolve(element.returnValue)));

/** The focus starts on Cancel, so that a stray Enter destroys nothing. */
export async function confirm(title, content, verb) {
  const cancel = Object.assign(
    button("Cancel", () => element.close()),
    { autofocus: true },
  );
  const element = dialog(
    title,
    content,
    h(
      "div.buttons",
      cancel,
      button(verb, () => element.close("yes"), "destroy"),
    ),
  );
  return (await closed(element)) === "yes";
}

export function showSecret(title, secret) {
  const element = dialog(
    title,
    notice("warn", "Keep it now. It is not shown again."),
    h("div.secret", h("code", secret), copyButton(secret)),
    h(
      "div.buttons",
      button("Done", () => element.close(), "primary"),
    ),
  );
  return closed(element);
}
