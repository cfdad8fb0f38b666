// Who is signed in, and what they may do. The server decides; this only keeps useless controls out of sight.
import { call, operation } from "./api.js";

export const session = { identity: null, status: null };

export async function begin(identity) {
  Object.assign(session, { identity, status: await call("status") });
}

export const holds = permission => session.identity.permissions.includes(permission);

export const holdsLane = lane => session.identity.lanes?.includes(lane) ?? true;

export function may(name) {
  const found = operation(name);
  return Boolean(found) && (found.needs === null || found.needs === "credential" || holds(found.needs));
}
