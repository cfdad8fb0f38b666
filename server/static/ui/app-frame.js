// An app, in the same sealed element that any host page uses.
import { request } from "../core/api.js";
import { h } from "../core/dom.js";
import { onThemeChange } from "./theme.js";

let isLoaded = false;

/** The page's one Trusted Types policy. It takes no input, and names this one script. */
function loadElement() {
  const address = () => request("slots.script").url.href;
  const policy = window.trustedTypes?.createPolicy("apps", { createScriptURL: address });
  document.head.append(Object.assign(h("script"), { src: policy?.createScriptURL("") ?? address() }));
  isLoaded = true;
  // A frame is told its colours when it is drawn.
  onThemeChange(() => document.querySelector("taikit-app")?.refresh?.());
}

export function appFrame(id) {
  if (!isLoaded) loadElement();
  return h("taikit-app", { app: id });
}
