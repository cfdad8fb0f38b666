import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { href, refresh } from "../core/router.js";
import { every } from "../core/timing.js";
import { action, formAction } from "../ui/actions.js";
import { dialog } from "../ui/dialog.js";
import { list } from "../ui/list.js";
import { page } from "../ui/page.js";
import { external, quiet, status, tags, time } from "../ui/parts.js";

/** Consent is given in another tab, so this one watches for its end. */
async function after({ id, toolkit, redirectUrl, status: was, connector, updatedAt }) {
  await refresh();
  if (!redirectUrl) return;
  const link = external(redirectUrl, "Go to the provider");
  link.classList.add("button", "primary");
  const asking = dialog(
    `Connect ${toolkit}`,
    h("p", "Its provider asks for your consent, in a new tab."),
    h("div.buttons", link),
  );
  const open = new AbortController();
  asking.addEventListener("close", () => open.abort());
  every(1000, open.signal, async () => {
    const now = await call("connections.show", { id }, open.signal);
    if (now.status === was && now.connector === connector && now.updatedAt === updatedAt) return;
    asking.close();
    await refresh();
  });
}

export default async function connections(route) {
  const connecting = { look: "small", first: ["apiKey"], without: ["callbackUrl"], after };
  const [connected, connectable] = await Promise.all([
    list(route, {
      operation: "connections.list",
      columns: {
        Source: each => each.toolkit,
        Status: each => status(each.status),
        By: each => each.connector,
        For: each => each.owner ?? "everyone",
        Changed: each => quiet(time(each.updatedAt)),
      },
      actions: ({ id, toolkit }) => [
        formAction("Reconnect", "connections.reconnect", { ...connecting, fixed: { id } }),
        action("Disconnect", "connections.delete", { id }, { subject: toolkit, look: "small", done: "Disconnected" }),
      ],
      nothing: [
        "tools",
        "Nothing is connected",
        "A connection is the API key or OAuth consent with which a source's tools are called. It is stored encrypted.",
      ],
    }),
    list(route, {
      operation: "connections.catalog",
      link: each => href("tools/catalog", { source: each.toolkit }),
      columns: {
        Source: each => each.toolkit,
        Takes: each => tags(each.connectors),
        Credential: each => quiet(each.required ? "required" : "optional"),
      },
      actions: ({ toolkit, connectors }) => [
        formAction("Configure", "connections.configure", {
          look: "small",
          fixed: { toolkit },
          first: ["auth", "clientId", "clientSecret", "authorizeUrl", "tokenUrl"],
          submit: "Save",
          done: "Saved",
        }),
        formAction("Connect", "connections.initiate", {
          ...connecting,
          first: ["apiKey", "shared"],
          without: ["callbackUrl", ...(connectors.join() === "oauth2" ? ["apiKey", "connector"] : [])],
          fixed: { toolkit },
        }),
      ],
      nothing: ["tools", "No source takes a credential", "Import an OpenAPI document or an MCP server first."],
    }),
  ]);
  return page(route, {}, h("div.stack", connected, h("h2", "Can be connected"), connectable));
}
