import { fill, h } from "../core/dom.js";
import { failure } from "./states.js";

/**
 * The foot of an endless list. It calls `fetchPage(offset)` when it nears the screen or is pressed,
 * and hands the new rows to `append`. `rows` grows in place. With `onRequest`, only a press counts.
 */
export function endless(rows, total, fetchPage, append, onRequest = false) {
  const button = h("button.button", { onclick: more }, "Show more");
  const element = h("div.more", {}, rows.length < total && button);
  const onNear = ([foot]) => foot.isIntersecting && !onRequest && more();
  const watcher = new IntersectionObserver(onNear, { rootMargin: "500px" });
  let pending;

  async function extend() {
    watcher.unobserve(element);
    try {
      const page = await fetchPage(rows.length);
      rows.push(...page);
      append(page);
      if (!page.length) total = rows.length;
      if (rows.length >= total) return fill(element);
      if (!button.isConnected) fill(element, button);
      watcher.observe(element);
    } catch (error) {
      fill(element, failure(error, more));
    }
  }

  function more() {
    if (rows.length < total) return (pending ??= extend().finally(() => (pending = undefined)));
  }

  if (rows.length < total) watcher.observe(element);
  return { element, more };
}
