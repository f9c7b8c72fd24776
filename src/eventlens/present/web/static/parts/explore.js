// The timeline and the map above a list. On a phone they fold away, so that the hits come first.

import { h } from "../core/dom.js";

export function explore(...charts) {
  const element = h("div.explore", { id: "explore" }, charts);
  const asked = new URLSearchParams(location.search);
  const toggle = h(
    "button.explore-toggle",
    {
      "aria-controls": element.id,
      "aria-expanded": String(["from", "to", "bbox"].some((name) => asked.has(name))),
      onclick: () => (toggle.ariaExpanded = String(toggle.ariaExpanded === "false")),
    },
    "Timeline",
    h("span", {}, " and map"),
  );
  return [toggle, element];
}
