// Line icons on a grid of 24. They are decoration: a control's name is always in words too.
import { h } from "../core/dom.js";

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  impact: `${ring(5, 12, 2.5)}${ring(19, 5.5, 2.5)}${ring(19, 18.5, 2.5)}M7.5 12c5 0 4-6.5 9-6.5M7.5 12c5 0 4 6.5 9 6.5`,
  inbox: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
  chat: "M6 4h12a3 3 0 0 1 3 3v7a3 3 0 0 1-3 3h-7l-5 4v-4a3 3 0 0 1-3-3V7a3 3 0 0 1 3-3z",
  memory: "M12 6c-2-2-6-2-9-1.5v14c3-.5 7-.5 9 1.5 2-2 6-2 9-1.5v-14c-3-.5-7-.5-9 1.5v14",
  tools: "M9 3v5M15 3v5M6 8h12v4a6 6 0 0 1-12 0zM12 18v3",
  automations: "M13 3L5 13.5h6L10.5 21 19 10.5h-6z",
  apps: "M4 4h6.5v6.5H4zM13.5 4H20v6.5h-6.5zM4 13.5h6.5V20H4zM13.5 13.5H20V20h-6.5z",
  access: `${ring(8, 15.5, 4.5)}M11.5 12.5L20 4M16.5 7.5l3 3`,
  activity: "M4 20v-7M9.3 20V5M14.7 20V9M20 20v-5",
  doctor: "M3 12h4l3-7 4 14 3-7h4",
  api: "M8 7l-5 5 5 5M16 7l5 5-5 5M13.5 5l-3 14",
  search: `${ring(10.5, 10.5, 6.5)}M15.5 15.5L20 20`,
  plus: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  check: "M5 12.5l4.5 4.5L19 7.5",
  alert: "M12 4l9.5 16h-19zM12 10v4.5M12 17.2v.1",
  info: `${ring(12, 12, 9)}M12 11v5.5M12 7.7v.1`,
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  file: "M6 3h8l5 5v13H6zM14 3v5h5",
  folder: "M3 5h6l2 3h10v11H3z",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  play: "M7 5l12 7-12 7z",
  send: "M12 19V5M6 11l6-6 6 6",
  clock: `${ring(12, 12, 9)}M12 7v5l3 2`,
  menu: "M4 7h16M4 12h16M4 17h16",
  theme: `${ring(12, 12, 8)}M12 4v16M12 9l4-3.5M12 14l7-6M12 19l8-7`,
  leave: "M10 4H5v16h5M10 12h11M17 8l4 4-4 4",
  shield: "M12 3l8 3v6c0 4.5-3.5 7.5-8 9-4.5-1.5-8-4.5-8-9V6z",
};

export const icon = name =>
  h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d: PATHS[name] }));

export const logo = () => h("img.logo", { src: new URL("../icon.svg", import.meta.url), alt: "" });
