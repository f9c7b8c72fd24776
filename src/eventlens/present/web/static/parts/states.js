// What shows in place of content: while it loads, when there is none, and when it fails.

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { keepRecent } from "../core/recent.js";

export const notice = (symbol, title, text, action) =>
  h("div.notice", {}, icon(symbol), h("h3", {}, title), h("p", { dir: "auto" }, text), action);

/** One outage fails many parts of a page, so any "Try again" tries them all. */
function retryAll() {
  for (const part of document.querySelectorAll(".failure")) part.dispatchEvent(new Event("retry"));
}

export const failure = (error, retry) =>
  h(
    "div.failure",
    { role: "alert", onretry: error.status !== 404 && (() => retry()) },
    error.status === 404
      ? notice("search", "Not found", error.message, h("a.button", { href: "/" }, "See all events"))
      : notice(
          "alert",
          "This could not be loaded",
          error.message,
          h("button.button", { onclick: retryAll }, "Try again"),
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
 * same thing does nothing, and old content stays, dimmed, until the new arrives. It comes back at
 * once, as it was left, for the last `keep` requests. `onShow` gets each answer, or null on failure.
 */
export function region(draw, blocks = 1, { keep = 0, onShow } = {}) {
  const element = h("div.region", {}, skeleton(blocks));
  const drawn = new Map();
  let asked;
  let requests = 0;

  function show({ content, answer }) {
    // Putting an element back in its own place would cost it the focus.
    if (content !== element.firstChild) fill(element, content);
    element.ariaBusy = "false";
    onShow?.(answer);
  }

  async function request() {
    const [path, parameters] = asked;
    const number = ++requests;
    element.ariaBusy = "true";
    const result = await get(path, parameters).then(
      async (answer) => number === requests && { answer, content: await draw(answer, parameters) },
      (error) => ({ answer: null, content: failure(error, request) }),
    );
    if (number !== requests) return;
    if (result.answer) keepRecent(drawn, JSON.stringify(asked), result, keep);
    show(result);
  }

  function load(path, parameters = {}) {
    const wanted = JSON.stringify([path, parameters]);
    if (wanted === JSON.stringify(asked)) return;
    asked = JSON.parse(wanted);
    if (!drawn.has(wanted)) return void request();
    requests++;
    show(drawn.get(wanted));
  }

  function reload() {
    drawn.clear();
    return request();
  }
  return { element, load, reload };
}
