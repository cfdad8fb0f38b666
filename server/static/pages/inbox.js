import { fill, h } from "../core/dom.js";
import { debounced } from "../core/timing.js";
import { onWaiting, reloadWaiting } from "../core/waiting.js";
import { approvalCard } from "../ui/approval.js";
import { page } from "../ui/page.js";
import { empty } from "../ui/parts.js";
import { questionCard } from "../ui/question.js";

const SETTLING = 500;

export default async function inbox(route) {
  const cards = new Map();
  const shown = h("div.stack");
  const rest = h("div", { role: "status" });

  // The next card slides under the pointer, where the second half of a double click would approve it unseen.
  const release = debounced(() => shown.classList.remove("settling"), SETTLING);
  const settle = () => {
    shown.classList.add("settling");
    release();
  };

  // A card that still waits is left alone, with whatever was typed into it. New ones come last, so none moves.
  function show({ data, meta }) {
    for (const [id, card] of cards) {
      if (data.some(each => each.id === id)) continue;
      if (card.contains(document.activeElement)) (card.nextElementSibling ?? card.closest("main")).focus();
      card.remove();
      settle();
      cards.delete(id);
    }
    for (const { id, approval, question } of data.filter(each => !cards.has(each.id))) {
      cards.set(id, shown.appendChild(approval ? approvalCard(approval) : questionCard(question)));
    }
    fill(
      rest,
      !data.length &&
        empty(
          "inbox",
          "Nothing waits for you",
          "Calls that need your approval, and questions from scripts and agents, appear here as they come.",
        ),
      meta.truncated && h("p.pager.quiet", `${meta.available - data.length} more follow as you answer these.`),
    );
  }

  show(await reloadWaiting());
  if (!route.signal.aborted) onWaiting(show, route.signal);
  return page(route, {}, h("div.column", shown, rest));
}
