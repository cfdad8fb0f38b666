import { action } from "../ui/actions.js";
import { list, twoLines } from "../ui/list.js";
import { page } from "../ui/page.js";
import { badge, quiet, tags, time } from "../ui/parts.js";

export default async function clients(route) {
  return page(
    route,
    {},
    await list(route, {
      operation: "mcp.clients.list",
      columns: {
        Client: client => twoLines(client.name, client.redirectUris.join(", ")),
        Kind: client => badge(client.kind),
        "Acts for": client => tags(client.access.map(each => `${each.principal}: ${each.scope}`)) ?? quiet("nobody"),
        Since: client => quiet(time(client.createdAt)),
      },
      actions: ({ id, name }) =>
        action(
          "Revoke",
          "mcp.clients.revoke",
          { id },
          { subject: name, warning: "Its tokens end at once.", look: "small", done: "Revoked" },
        ),
      nothing: [
        "tools",
        "No MCP client is connected",
        "Point Claude Code, Cursor or another client at this server's `/api/mcp`. It is listed here once you have consented.",
      ],
    }),
  );
}
