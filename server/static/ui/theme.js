// Light or dark, as the system has it unless this browser was told otherwise.
const KEY = "taikit-theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

export function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem(KEY) ?? "";
}

export function switchTheme() {
  const system = systemIsDark.matches ? "dark" : "light";
  if ((localStorage.getItem(KEY) ?? system) !== system) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, system === "dark" ? "light" : "dark");
  applyTheme();
  dispatchEvent(new Event(KEY));
}

export function onThemeChange(listener) {
  addEventListener(KEY, listener);
  systemIsDark.addEventListener("change", listener);
}
