import { formAction } from "../ui/actions.js";
import { list, twoLines } from "../ui/list.js";
import { page } from "../ui/page.js";
import { badge, quiet, time } from "../ui/parts.js";
import { showApp } from "./apps.js";

export default async function baselines(route) {
  return page(
    route,
    {},
    await list(route, {
      operation: "apps.baselines.list",
      columns: {
        Baseline: each => twoLines(each.component, each.description ?? each.name),
        Review: each => each.review && badge("needs review"),
        Changed: each => quiet(time(each.updatedAt)),
      },
      actions: ({ component }) =>
        formAction("Remix", "apps.seed", { fixed: { component }, look: "small", after: showApp }),
      nothing: [
        "apps",
        "No baselines",
        "A baseline is a view that a host page offers, and that each user can remix. Register one with `taikit apps baselines set`.",
      ],
    }),
  );
}
