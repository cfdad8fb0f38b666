// The live OpenAPI document. It is large, so it is fetched only when a form or the reference first needs it.
import { envelope } from "./api.js";

let loading;

async function load() {
  const document = await envelope("openapi");
  const operations = new Map();
  for (const [path, methods] of Object.entries(document.paths)) {
    for (const [method, described] of Object.entries(methods)) {
      operations.set(described.operationId, { ...described, path, method: method.toUpperCase() });
    }
  }
  return { document, operations };
}

export function contract() {
  loading ??= load().catch(error => {
    loading = undefined;
    throw error;
  });
  return loading;
}
