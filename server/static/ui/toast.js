// A passing word on what was just done, which screen readers hear too.
import { h } from "../core/dom.js";
import { sentence } from "../core/words.js";
import { icon } from "./icons.js";

export const toasts = h("div.toasts", { role: "status" });

export function toast(text, tone = "good") {
  const shown = h(`div.toast.${tone}`, icon(tone === "good" ? "check" : "alert"), h("span", text));
  toasts.append(shown);
  setTimeout(() => shown.remove(), tone === "good" ? 3500 : 9000);
}

export function reportFailure(error) {
  if (error.name !== "AbortError") toast(sentence(error.message), "bad");
}
