// What shows in place of content: while it loads, when there is none, and when it fails.

import { newestOnly } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { icon } from "../core/icons.js";

export const notice = (symbol, title, text, action) =>
  h("div.notice", {}, icon(symbol), h("h3", {}, title), h("p", { dir: "auto" }, text), action);

export const failure = (error, retry) =>
  h(
    "div.failure",
    { role: "alert" },
    error.status === 404
      ? notice("search", "Not found", error.message, h("a.button", { href: "/" }, "See all events"))
      : notice(
          "alert",
          "This could not be loaded",
          error.message,
          h("button.button", { onclick: retry }, "Try again"),
        ),
  );

export const skeleton = (blocks) =>
  h(
    "div.skeleton",
    { role: "status", "aria-label": "Loading" },
    Array.from({ length: blocks }, () => h("div")),
  );

/**
 * An element that shows `draw(answer)` for the request last given to `load`. Asking again for the
 * same thing does nothing, and old content stays, dimmed, until the new arrives.
 */
export function region(draw, blocks = 1) {
  const element = h("div.region", {}, skeleton(blocks));
  const get = newestOnly();
  let asked;

  async function request(path, parameters) {
    element.ariaBusy = "true";
    const content = await get(path, parameters).then(
      (answer) => draw(answer, parameters),
      (error) => failure(error, () => request(path, parameters)),
    );
    // Putting an element back in its own place would cost it the focus.
    if (content !== element.firstChild) fill(element, content);
    element.ariaBusy = "false";
  }

  function load(path, parameters = {}) {
    const wanted = JSON.stringify([path, parameters]);
    if (wanted !== asked) request(path, parameters);
    asked = wanted;
  }
  return { element, load, reload: () => request(...JSON.parse(asked)) };
}
