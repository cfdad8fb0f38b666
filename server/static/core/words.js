// Numbers, times and names, as people read them.
const UNITS = [
  ["y", 31_536_000],
  ["mo", 2_592_000],
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
];
const ACRONYMS = /\b(api|id|url|ttl|mcp)\b/g;

export const number = value => value.toLocaleString("en");

export const counted = (count, noun) => `${number(count)} ${count === 1 ? noun : `${noun}s`}`;

const capital = text => text.charAt(0).toUpperCase() + text.slice(1);

/** A message that starts with a path or a name keeps its case. */
export const sentence = text => (/^(?!jq|taikit)[a-z]+[ ,]/.test(text) ? capital(text) : text);

/** `rateLimit` and `rate_limit` are both "Rate limit". */
export function label(name) {
  const words = name
    .replace(/([a-z\d])([A-Z])/g, "$1 $2")
    .replace(/[_.-]+/g, " ")
    .toLowerCase()
    .trim();
  return name === "jq" ? name : capital(words.replace(ACRONYMS, word => word.toUpperCase())) || name;
}

export function relative(timestamp) {
  const seconds = (new Date(timestamp) - Date.now()) / 1000;
  const [unit, size] = UNITS.find(([, each]) => Math.abs(seconds) >= each) ?? [];
  if (!unit) return seconds > 5 ? "in under 1m" : "just now";
  const amount = Math.round(Math.abs(seconds) / size) + unit;
  return seconds > 0 ? `in ${amount}` : `${amount} ago`;
}

export const absolute = timestamp =>
  new Date(timestamp).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

export function duration(milliseconds) {
  const seconds = milliseconds / 1000;
  if (seconds < 1) return `${milliseconds} ms`;
  if (seconds < 120) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

export const size = bytes => (bytes < 1024 ? `${bytes} B` : `${number(Math.round(bytes / 1024))} KiB`);
