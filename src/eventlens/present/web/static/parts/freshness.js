// Notices a new run of the store, while its page is being looked at.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";

const WAIT = 3000;

/** Calls `refresh` by itself or, while the page `isInUse`, offers a button that does. */
export function freshness(isInUse, refresh) {
  const button = h("button.button.primary", { hidden: true, onclick }, "Show what has changed");
  const element = h("div.fresh", { role: "status" }, button);
  let seen, timer;

  function renew() {
    button.hidden = true;
    refresh();
  }

  function onclick() {
    renew();
    scrollTo(0, 0);
    element.closest("main").focus({ preventScroll: true });
  }

  async function check() {
    clearTimeout(timer);
    if (!element.isConnected) return;
    timer = setTimeout(check, WAIT);
    if (document.hidden && seen != null) return;
    // The page's own requests report a server that does not answer.
    const { run = seen } = await get("/run").catch(() => ({}));
    const hasChanged = seen != null && run !== seen;
    seen = run;
    if (hasChanged && isInUse()) button.hidden = false;
    else if (hasChanged) renew();
  }
  return { element, check };
}
