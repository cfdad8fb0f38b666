// A client whose paths, inputs and replies all have the contract's types.

import createClient from "openapi-fetch";
import type { components, paths } from "./api.js";

export type Schemas = components["schemas"];

export class TaikitError extends Error {
  constructor(
    readonly status: number,
    readonly failure: Schemas["Error"],
  ) {
    super(failure.error);
  }
}

export function connect(baseUrl: string, key: string) {
  return createClient<paths>({ baseUrl, headers: { "x-api-key": key }, fetch: waitOutReload });
}

/** The envelope of a success. A failure is thrown. */
export async function ok<Envelope>(
  call: Promise<{ data?: Envelope; error?: Schemas["Error"] | string; response: Response }>,
): Promise<Envelope> {
  const { data, error, response } = await call;
  if (response.ok) return data as Envelope;
  // A proxy answers in its own words when taikit is down.
  const unavailable = { code: "unavailable", error: `${response.url} answered ${response.status}` } as const;
  throw new TaikitError(response.status, typeof error === "object" ? error : unavailable);
}

/** Each item of each page of a list. */
export async function* all<Item>(page: (cursor?: string) => Promise<{ data: Item[]; meta: { cursor?: string } }>) {
  let cursor: string | undefined;
  do {
    const { data, meta } = await page(cursor);
    yield* data;
    cursor = meta.cursor;
  } while (cursor);
}

/** A call that a reload turns away has not begun, so it is safe to send again. */
async function waitOutReload(request: Request): Promise<Response> {
  const deadline = Date.now() + 60_000;
  for (;;) {
    const response = await fetch(request.clone());
    if (response.status !== 503 || Date.now() > deadline) return response;
    const failure = (await response.clone().json().catch(() => ({}))) as Partial<Schemas["Error"]>;
    if (!failure.reloading) return response;
    await new Promise((resume) => setTimeout(resume, 1000 * Number(response.headers.get("Retry-After") ?? 1)));
  }
}
