// JSON and other text in a fixed-width block.
import { h } from "../core/dom.js";

const TOKEN = /("(?:[^"\\]|\\.)*")(:)?|(-?\d[\d.eE+-]*|true|false|null)/g;
const UNSEEN = /(?![\n ])[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;
const MOST_COLOURED = 100_000;

const escaped = text =>
  text
    .split("")
    .map(unit => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
    .join("");

/** Characters that are invisible, pass for a space, or reorder the text, are spelled out. */
export const spelledOut = text => text.replace(UNSEEN, escaped);

export const jsonText = (value, indent = 2) => spelledOut(JSON.stringify(value, null, indent) ?? "null");

function coloured(text) {
  const pieces = [];
  let end = 0;
  for (const found of text.matchAll(TOKEN)) {
    const [whole, quoted, colon] = found;
    pieces.push(text.slice(end, found.index), h(`span.${colon ? "name" : quoted ? "string" : "literal"}`, whole));
    end = found.index + whole.length;
  }
  return [pieces, text.slice(end)];
}

/** It can take the focus, so that a keyboard can scroll it. */
export const block = (...content) => h("pre.block", { tabindex: "0" }, content);

export function json(value) {
  const text = jsonText(value);
  return block(text.length > MOST_COLOURED ? text : coloured(text));
}
