import { h, svg } from "./dom.js";

const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  search: `${circle(11, 11, 6.5)}M16 16l4.5 4.5`,
  close: "M6 6l12 12M18 6L6 18",
  left: "M14.5 5.5L8 12l6.5 6.5",
  right: "M9.5 5.5L16 12l-6.5 6.5",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  play: "M8 5l11 7-11 7z",
  share: "M12 15V3.5M8 7l4-4 4 4M5 12v8h14v-8",
  filter: "M4 7h16M7 12h10M10 17h4",
  picture: `M3.5 5h17v14h-17zM3.5 17l5.5-6 5 5.5 2.5-2.5 4 4${circle(16, 9, 1)}`,
  alert: `${circle(12, 12, 9)}M12 7.5v5.5M12 16.5v.1`,
};

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));

export const iconButton = (name, label, onclick) =>
  h("button.round", { type: "button", "aria-label": label, title: label, onclick }, icon(name));
