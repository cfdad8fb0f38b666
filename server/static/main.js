// Starts the Studio: signs in by a link or a cookie, or else asks for a key.
import { call, whenSignedOut } from "./core/api.js";
import { begin } from "./core/session.js";
import { showShell } from "./ui/shell.js";
import { applyTheme } from "./ui/theme.js";

const hasLink = () => location.hash.startsWith("#tke_");

async function identify() {
  if (hasLink()) {
    const token = location.hash.slice(1);
    history.replaceState(null, "", location.pathname + location.search);
    return call("login.follow", { token });
  }
  if (document.documentElement.dataset.login === "none") return null;
  return call("whoami").catch(error => (error.status === 401 ? null : Promise.reject(error)));
}

async function enter(identity) {
  await begin(identity);
  // A reload drops all that the ended login was shown.
  whenSignedOut(() => location.reload());
  showShell();
}

async function askForKey(problem) {
  const { showSignIn } = await import("./pages/sign-in.js");
  showSignIn(problem, enter);
}

// The icon's address is relative, and would change its meaning with each view.
const icon = document.querySelector("link[rel=icon]");
icon.setAttribute("href", icon.href);

addEventListener("hashchange", () => hasLink() && location.reload());
// A page that the back button revives may be from before a sign-out.
addEventListener("pageshow", event => event.persisted && location.reload());
applyTheme();
identify()
  .then(identity => (identity ? enter(identity) : askForKey()))
  .catch(askForKey);
