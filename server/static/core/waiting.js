// What waits for this person, kept current for the inbox and for its count in the navigation.
import { envelope } from "./api.js";
import { every } from "./timing.js";

const BEAT = 2000;
const BEATS_ELSEWHERE = 8;
const PAGE = 50;
const UNREACHABLE = [0, 502, 504];

const listeners = new Set();
let known;
let lookedAt = 0;
let last;

/** The inbox works out each approval's impact, so two cheap lists say first whether anything has changed. */
async function signature() {
  const lists = await Promise.all([
    envelope("approvals.list", { skipImpact: true, limit: PAGE }),
    envelope("interactions.list", { limit: PAGE }),
  ]);
  return JSON.stringify(lists.map(({ data, meta }) => [meta.available, data.map(each => each.id)]));
}

export async function reloadWaiting() {
  const mine = (last = envelope("inbox", { limit: PAGE }));
  const page = await mine;
  if (mine === last) for (const listener of listeners) listener(page);
  return page;
}

async function look() {
  lookedAt = Date.now();
  const seen = await signature();
  if (seen !== known) await reloadWaiting();
  known = seen;
}

export function onWaiting(listener, signal) {
  listeners.add(listener);
  signal?.addEventListener("abort", () => listeners.delete(listener));
}

/** The navigation is always one listener. A second is the inbox, for which it looks more often. */
export function watchWaiting(onReached) {
  const round = () =>
    look().then(
      () => onReached(true),
      error => onReached(!UNREACHABLE.includes(error.status)),
    );
  round();
  every(BEAT, null, async () => (listeners.size > 1 || Date.now() - lookedAt > BEAT * BEATS_ELSEWHERE) && round());
}
