// A question that waits for a person, in each of its formats.
import { ROOT, call, latest } from "../core/api.js";
import { h } from "../core/dom.js";
import { isSame } from "../core/json.js";
import { reloadWaiting } from "../core/waiting.js";
import { size } from "../core/words.js";
import { schemaForm } from "../form/form.js";
import { action } from "./actions.js";
import { icon } from "./icons.js";
import { button, external, padded, quiet, time } from "./parts.js";
import { reportFailure, toast } from "./toast.js";

const TEXT = { type: "object", required: ["answer"], properties: { answer: { type: "string", maxLength: 100_000 } } };

function withOptions(schema, options) {
  const narrowed = ([name, field]) => [name, Object.hasOwn(options, name) ? { ...field, enum: options[name] } : field];
  return { ...schema, properties: Object.fromEntries(Object.entries(schema.properties ?? {}).map(narrowed)) };
}

/** The asker may fill in values, narrow choices and find fault as the form changes. */
function reactingForm({ id, schema }, answer) {
  const nextSignal = latest();
  const touched = new Set();
  let shown = schema;
  const react = async (field, values) => {
    touched.add(field);
    const reaction = await call("interactions.react", { id, event: "change", field, values }, nextSignal());
    const [next, typed] = [withOptions(schema, reaction.options), form.read()];
    const changed = Object.entries(reaction.values).filter(([name, value]) => !isSame(value, values[name]));
    if (changed.length || !isSame(next, shown))
      form.redraw((shown = next), { ...typed, ...Object.fromEntries(changed) });
    form.mark(Object.entries(reaction.errors).filter(([name]) => touched.has(name)));
  };
  const onchange = (field, values) => react(field, values).catch(reportFailure);
  const onsubmit = values => {
    // A reaction that is still on its way would be refused once the question is answered.
    nextSignal();
    return answer(values);
  };
  const form = schemaForm({ schema, submit: "Answer", prefix: "answer", showAll: true, onsubmit, onchange });
  return form.node;
}

function controls(asked, answer) {
  const choice = (text, value, look) => button(text, () => answer(value), look);
  switch (asked.format) {
    case "confirm":
      return h("div.buttons", choice("No", false), choice("Yes", true, "primary"));
    case "select":
      return h(
        "div.buttons",
        asked.options.map(option => choice(option, option)),
      );
    case "form":
      return reactingForm(asked, answer);
    case "external":
      return quiet("Another system answers this one.");
    default:
      return schemaForm({ schema: TEXT, submit: "Answer", onsubmit: typed => answer(typed.answer) }).node;
  }
}

export function questionCard(asked) {
  const answer = async value => {
    await call("interactions.answer", { id: asked.id, answer: value });
    toast("Answered");
    await reloadWaiting();
  };
  const attachment = ({ id, name, size: bytes }) =>
    external(new URL(`api/interactions/media/${encodeURIComponent(id)}`, ROOT).href, `${name} (${size(bytes)})`);
  const dismissal = {
    subject: "the question",
    warning: "Its asker gets no answer.",
    look: "small",
    after: reloadWaiting,
  };
  return h(
    "article.card.ask",
    { "aria-label": `Question from ${asked.askedBy}`, "data-row": true, tabindex: "-1" },
    h(
      "header",
      icon("chat"),
      h("h2", "Question"),
      quiet("from ", asked.askedBy),
      h("span.quiet.push", "expires ", time(asked.expiresAt)),
      action("Dismiss", "interactions.cancel", { id: asked.id }, dismissal),
    ),
    padded(
      h("p.large", asked.question),
      (Boolean(asked.link) || asked.attachments.length > 0) &&
        h("p.line", asked.link && external(asked.link, asked.link), asked.attachments.map(attachment)),
      controls(asked, answer),
    ),
  );
}
