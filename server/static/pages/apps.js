import { call, request, send } from "../core/api.js";
import { h } from "../core/dom.js";
import { isSame } from "../core/json.js";
import { go, href, refresh } from "../core/router.js";
import { holds, may, session } from "../core/session.js";
import { every } from "../core/timing.js";
import { sentence } from "../core/words.js";
import { action, editAction, filePicker, formAction } from "../ui/actions.js";
import { appFrame } from "../ui/app-frame.js";
import { jsonText } from "../ui/code.js";
import { history } from "../ui/history.js";
import { list, twoLines } from "../ui/list.js";
import { page, recordPage } from "../ui/page.js";
import { badge, button, card, code, notice, padded, properties, quiet, status, tags, time } from "../ui/parts.js";
import { reviewCard } from "./reviews.js";

const DOCUMENT = ["name", "description", "queries", "view"];

export const showApp = ({ id }) => go(href("apps/all", id));

async function importApp([file]) {
  const response = await send({
    ...request("apps.import"),
    body: file,
    headers: { "Content-Type": "application/vnd.taikit.app" },
  });
  await showApp((await response.json()).data);
}

export default async function apps(route) {
  const hasModel = session.status.blocks.model;
  const picker = filePicker({ accept: ".taikitapp" }, importApp);
  const creating = { submit: "Create", after: showApp };
  const actions = [
    may("apps.import") && [picker, button("Import", () => picker.click())],
    formAction("Build an app", "apps.create", {
      ...creating,
      look: hasModel ? "" : "primary",
      without: ["prompt"],
      first: DOCUMENT,
    }),
    hasModel && formAction("Describe an app", "apps.create", { ...creating, look: "primary", without: DOCUMENT }),
  ];
  return page(
    route,
    { actions },
    await list(route, {
      operation: "apps.list",
      link: app => href("apps/all", app.id),
      columns: {
        App: app => twoLines(app.name, app.description),
        Status: app => status(app.status),
        Owner: app => app.owner,
        Changed: app => quiet(time(app.updatedAt)),
      },
      nothing: [
        "apps",
        "No apps",
        "An app is a small live page over tools. Describe one in a sentence, or build it from tables, charts, forms and buttons.",
      ],
    }),
  );
}

async function shares({ id, level }, signal) {
  const { grants } = await call("apps.shares", { id }, signal);
  const isOwner = level === "owner";
  const row = ({ principal, name, level: theirs }) =>
    h(
      "li.line",
      principal.startsWith("role:") ? principal : name,
      badge(theirs),
      h(
        "span.push",
        isOwner && action("Remove", "apps.unshare", { id, principal }, { look: "small", done: "No longer shared" }),
      ),
    );
  const share = isOwner && formAction("Share", "apps.share", { fixed: { id }, look: "small", done: "Shared" });
  return card(
    ["Shared with", h("span.push", share)],
    grants.length ? h("ul.rows", grants.map(row)) : padded(quiet("Nobody yet.")),
  );
}

/** What the app's queries give now, so that its expressions are tried on real data. They are called once. */
function queryOutputs({ id, queries }) {
  let outputs;
  const named = async ([name, { tool, args }]) => {
    const isBound = jsonText(args ?? {}).includes('"jq"');
    const outcome = isBound ? null : await call("apps.call", { id, ref: tool, args }).catch(() => null);
    return [name, outcome?.output ?? null];
  };
  return () => (outputs ??= Promise.all(Object.entries(queries).map(named)).then(Object.fromEntries));
}

function actionsOn(app) {
  const { id, name, level, version } = app;
  const [mayEdit, isBuilt] = [level !== "viewer", Boolean(app.view)];
  return [
    mayEdit &&
      session.status.blocks.model &&
      formAction("Ask for a change", "apps.edit", { fixed: { id, version }, submit: "Change it", done: "Changed" }),
    mayEdit &&
      isBuilt &&
      editAction("apps.save", { id, version }, app, {
        changesOnly: false,
        first: DOCUMENT,
        variables: queryOutputs(app),
      }),
    isBuilt && [
      action("Fork", "apps.fork", { id }, { after: showApp, done: "Forked" }),
      h("a.button", { href: request("apps.export", { id }).url, download: true }, "Export"),
    ],
    level === "owner" &&
      action("Delete", "apps.delete", { id }, { subject: name, done: "Deleted", after: () => go(href("apps/all")) }),
  ];
}

export async function detail(route) {
  const { signal } = route;
  const app = await call("apps.show", { id: route.id }, signal);
  const { id, review } = app;
  const mayEdit = app.level !== "viewer";
  const lines = version => jsonText(Object.fromEntries(DOCUMENT.map(name => [name, version[name]]))).split("\n");
  const restore = ({ version }) =>
    action("Restore", "apps.restore", { id, version }, { look: "small", done: `Version ${version} restored` });
  const [shared, versions, waiting] = await Promise.all([
    shares(app, signal),
    mayEdit && history("apps.history", { id, limit: 10 }, { lines, restore, context: 2 }, signal),
    review?.state === "waiting" && (mayEdit || holds("apps:review")) && reviewCard(id, signal),
  ]);
  if (app.status === "pending" && !app.view)
    every(1000, signal, async () => isSame(app, await call("apps.show", { id }, signal)) || refresh());
  return recordPage(
    route,
    {
      title: app.name,
      lead: app.description,
      badges: [
        app.status !== "ready" && status(app.status),
        review && review.state !== "waiting" && badge(review.state),
      ],
      actions: actionsOn(app),
      aside: [
        properties({
          Owner: app.owner,
          "You are": app.level,
          Version: app.version,
          Changed: time(app.updatedAt),
          Reads: tags([...new Set(Object.values(app.queries).map(query => query.tool))]),
          "Remix of": code(app.seed?.component),
        }),
        shared,
      ],
    },
    review?.state === "rejected" && notice("bad", h("strong", "Its latest version was rejected. "), review.note),
    waiting,
    app.status === "ready"
      ? card(null, padded(appFrame(id)))
      : !waiting && notice(app.status === "failed" ? "bad" : "plain", sentence(app.reason ?? "it is being built")),
    versions,
  );
}
