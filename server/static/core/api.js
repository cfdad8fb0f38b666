// Calls an operation by its name, as the CLI does.
import operations from "../operations.js";
import { parseJson } from "./json.js";

/** The server's root, with any prefix that a proxy adds. */
export const ROOT = new URL("../../../../", import.meta.url);

const RELOAD_RETRIES = 3;
let signedOut = () => {};

class ApiError extends Error {
  constructor(status, { error, fields = [], ...details }) {
    super(details.error_id ? `${error} (${details.error_id})` : error);
    Object.assign(this, { status, fields, details });
  }
}

export const refusal = (path, rule) => new ApiError(422, { error: `${path}: ${rule}`, fields: [{ path }] });

export function whenSignedOut(listener) {
  signedOut = listener;
}

/** Undefined for one that is local only, or that this server lacks. */
export function operation(name) {
  if (!Object.hasOwn(operations, name)) return undefined;
  const [method, path, needs, destructive] = operations[name];
  return { method, path, needs, destructive: Boolean(destructive) };
}

export const operationNames = Object.keys(operations);

/** Puts each field of an input where it travels: in the path, the query or the body. */
export function request(name, input = {}) {
  const { method, path } = operation(name);
  const rest = { ...input };
  const filled = path.replace(/\{(\w+)\}/g, (_, field) => {
    if ((rest[field] ?? "") === "") throw refusal(field, "is required");
    delete rest[field];
    return encodeURIComponent(input[field]);
  });
  const url = new URL(filled.slice(1), ROOT);
  if (method !== "GET" && method !== "DELETE") return { method, url, body: JSON.stringify(rest) };
  for (const [field, value] of Object.entries(rest)) {
    for (const each of [value].flat()) if (each != null) url.searchParams.append(field, each);
  }
  return { method, url };
}

/** Gives the response, or throws its failure. */
export async function send({ method, url, body, headers }, signal, retries = RELOAD_RETRIES) {
  const options = { method, body, signal, headers: headers ?? { "Content-Type": "application/json" } };
  const response = await fetch(url, options).catch(error => {
    throw signal?.aborted ? error : new ApiError(0, { error: "the server cannot be reached" });
  });
  if (response.ok) return response;
  const failure = await response.json().catch(() => ({ error: `the server answered ${response.status}` }));
  if (failure.reloading && retries) {
    await new Promise(resolve => setTimeout(resolve, 1000 * (response.headers.get("Retry-After") ?? 1)));
    return send({ method, url, body, headers }, signal, retries - 1);
  }
  if (response.status === 401) signedOut();
  throw new ApiError(response.status, failure);
}

export async function envelope(name, input, signal) {
  const response = await send(request(name, input), signal);
  return parseJson((await response.text()) || "{}");
}

export const call = async (name, input, signal) => (await envelope(name, input, signal)).data;

/** For input that changes as it is typed: each use aborts the one before, so a slow answer never wins. */
export function latest(outer) {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return outer ? AbortSignal.any([outer, controller.signal]) : controller.signal;
  };
}
