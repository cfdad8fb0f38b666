import { list, twoLines } from "../ui/list.js";
import { page } from "../ui/page.js";
import { badge, prose, quiet, time } from "../ui/parts.js";

export default async function notifications(route) {
  return page(
    route,
    {},
    await list(route, {
      operation: "notifications.list",
      filters: [
        { name: "kind", title: "Kind", options: [["", "Any kind"], "approval", "question", "failure", "message"] },
      ],
      columns: {
        Message: each => (each.title ? twoLines(each.title, prose(each.message)) : twoLines(each.message)),
        Kind: each => badge(each.kind, each.kind === "failure" ? "bad" : "plain"),
        From: each => each.sender,
        When: each => quiet(time(each.createdAt)),
      },
      nothing: [
        "inbox",
        "No notifications",
        "Failed runs, new approvals and whatever `taikit notify` sends are listed here.",
      ],
    }),
  );
}
