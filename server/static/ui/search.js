// A view that answers as one types, and keeps its question in the address.
import { latest } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { keepInAddress } from "../core/router.js";
import { debounced } from "../core/timing.js";
import { icon } from "./icons.js";
import { problem } from "./parts.js";

/** `options` gives the rest of the address, and `answer` what to show for a text, which may be empty. */
export async function liveSearch({ query, signal }, { name, title, placeholder, options, answer }) {
  const results = h("div.stack.results");
  const nextSignal = latest(signal);

  async function show() {
    const current = nextSignal();
    results.ariaBusy = "true";
    const content = await answer(input.value.trim(), current).catch(problem);
    if (!current.aborted) fill(results, content).ariaBusy = null;
  }

  const search = debounced(() => {
    if (signal.aborted) return undefined;
    keepInAddress({ [name]: input.value.trim(), ...options() });
    return show();
  });
  const input = h("input", {
    type: "search",
    "aria-label": title,
    placeholder,
    value: query.get(name),
    autofocus: true,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    oninput() {
      // What is shown, or on its way, answers another text.
      nextSignal();
      results.ariaBusy = "true";
      search();
    },
  });
  const onsubmit = event => {
    event.preventDefault();
    search.now();
  };
  await show();
  return {
    box: h("form.search", { role: "search", onsubmit }, icon("search"), input, h("kbd", "/")),
    results,
    again: search.now,
  };
}

export function toggle(text, title, checked, onchange) {
  const box = h("input", { type: "checkbox", checked, onchange });
  return { box, node: h("label.line", { title }, box, text) };
}
