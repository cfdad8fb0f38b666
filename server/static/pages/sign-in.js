import { ROOT, call } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { logo } from "../ui/icons.js";
import { problem, prose } from "../ui/parts.js";

export function showSignIn(earlierFailure, enter) {
  const failure = h("div", earlierFailure && problem(earlierFailure));
  const key = h("input", { id: "key", type: "password", autocomplete: "current-password", required: true });
  const submit = h("button.button.primary", "Sign in");
  const onsubmit = event => {
    event.preventDefault();
    if (submit.ariaDisabled) return;
    submit.ariaDisabled = "true";
    call("login", { key: key.value.trim() })
      .then(enter)
      .catch(error => fill(failure, problem(error)))
      .finally(() => (submit.ariaDisabled = null));
  };
  const form = h(
    "form.form",
    { onsubmit },
    h("div.field", h("label", { for: "key" }, "Your key"), key),
    failure,
    submit,
  );
  fill(
    document.body,
    h(
      "main.sign-in",
      logo(),
      h("h1", "Sign in to taikit"),
      h("div.card", h("div.padded", form)),
      h("p.quiet", prose("On the server's machine, `taikit studio` signs you in.")),
      h("a", { href: new URL("login", ROOT) }, "Other ways to sign in"),
    ),
  );
  document.title = "Sign in · taikit";
  key.focus();
}
