import { href } from "../core/router.js";
import { counted } from "../core/words.js";
import { action } from "../ui/actions.js";
import { list, twoLines } from "../ui/list.js";
import { page } from "../ui/page.js";
import { code, quiet, status, time } from "../ui/parts.js";

export default async function roots(route) {
  const forgetting = {
    warning: "Its docs leave the index, and impact no longer sees them. No file is touched.",
    look: "small",
    done: "Forgotten",
  };
  return page(
    route,
    {},
    await list(route, {
      operation: "docs.roots",
      link: root => href("memory/docs", { source: root.source }),
      columns: {
        Root: root => twoLines(root.source, [root.machine, root.path].filter(Boolean).join(":")),
        Status: root => status(root.status),
        Lane: root => code(root.scope),
        Holds: root => counted(root.docs, "doc"),
        Indexed: root => quiet(time(root.ingestedAt)),
      },
      actions: root => action("Forget", "docs.forget", { id: root.source }, { ...forgetting, subject: root.source }),
      nothing: ["folder", "Nothing is indexed yet", "On the server's machine, run `taikit docs ingest FOLDER`."],
    }),
  );
}
