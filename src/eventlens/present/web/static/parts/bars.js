import { h } from "../core/dom.js";
import { number } from "../core/format.js";

/** Labelled bars. A row is `{label, value}`, with an optional `onclick` or `href`. */
export function barList(rows) {
  const largest = Math.max(1, ...rows.map((row) => row.value));
  return h(
    "div.bar-list",
    {},
    rows.map(({ label, value, onclick, href }) =>
      h(
        onclick ? "button" : href ? "a" : "div",
        { "--size": value / largest, onclick, href },
        h("span.label", { dir: "auto" }, label),
        h("i"),
        h("span.value", {}, number(value)),
      ),
    ),
  );
}
