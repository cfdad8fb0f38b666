// The conformance suite imports fs.globSync, which Node.js 20 lacks, and which its server scenarios never call.
import fs from "node:fs";
import { register } from "node:module";

const script = source => `data:text/javascript,${encodeURIComponent(source)}`;

if (!fs.globSync) {
  const padded = script('export * from "node:fs"; export { default } from "node:fs"; export const globSync = null;');
  register(script(`export const resolve = (name, context, next) => next(name === "fs" ? ${JSON.stringify(padded)} : name, context);`));
}
await import("./node_modules/@modelcontextprotocol/conformance/dist/index.js");
