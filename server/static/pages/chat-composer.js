// Where a message is written, and files are attached to it.
import { request, send } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { may } from "../core/session.js";
import { filePicker } from "../ui/actions.js";
import { icon } from "../ui/icons.js";
import { button, iconButton, quiet } from "../ui/parts.js";
import { reportFailure } from "../ui/toast.js";

async function upload(file) {
  const { method, url } = request("files.upload");
  url.searchParams.set("name", file.name);
  const { data } = await (await send({ method, url, body: file, headers: { "x-taikit-upload": "1" } })).json();
  return { type: "file", url: data.url, mediaType: data.mediaType, filename: data.name };
}

/** `say` gets the text and the files' parts. If it fails, they are put back. */
export function composer(say, stop) {
  let files = [];
  const attached = h("span.tags");
  const setFiles = all => {
    files = all;
    const chip = file =>
      h(
        "button.chip",
        { type: "button", title: "Remove", onclick: () => setFiles(files.filter(each => each !== file)) },
        file.filename,
      );
    fill(attached, files.map(chip));
  };

  async function onsubmit(event) {
    event.preventDefault();
    const [typed, sent] = [text.value.trim(), files];
    if (!typed && !sent.length) return;
    text.value = "";
    setFiles([]);
    await say(typed, sent).catch(error => {
      text.value ||= typed;
      setFiles(sent);
      reportFailure(error);
    });
  }

  const onkeydown = event => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    node.requestSubmit();
  };
  const attach = chosen => Promise.all(chosen.map(upload)).then(added => setFiles([...files, ...added]));
  const text = h("textarea", {
    rows: 1,
    "aria-label": "Message",
    placeholder: "Ask, or say what to do",
    autofocus: true,
    onkeydown,
  });
  const picker = filePicker({ multiple: true }, attach);
  const stopper = Object.assign(button("Stop", stop, "small"), { hidden: true });
  const node = h(
    "form.composer",
    { onsubmit },
    text,
    h(
      "div.line",
      may("files.upload") && [picker, iconButton("plus", "Attach files", () => picker.click())],
      attached,
      h(
        "span.push.line",
        quiet("Enter sends"),
        stopper,
        h("button.button.primary.small", { "aria-label": "Send" }, icon("send")),
      ),
    ),
  );
  return { node, setBusy: isBusy => (stopper.hidden = !isBusy) };
}
