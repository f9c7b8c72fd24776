// The active events of a watched store. The strip keeps itself up to date while it can be seen.

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count, dotted, hueOf, sizeOf, titleOf, when } from "../core/format.js";
import { eventAddress } from "../core/router.js";

const POLL = 2000;

const tile = (event) =>
  h(
    "a",
    { href: eventAddress(event.id), title: event.name, "--hue": hueOf(event.what) },
    h("strong", { dir: "auto" }, titleOf(event)),
    h("small.muted", {}, dotted(sizeOf(event), event.place)),
  );

export function nowStrip() {
  const element = h("section.panel.now", { "aria-label": "Happening now", hidden: true });
  let shown;

  function show({ time, total, events }) {
    const focused = element.querySelector("a:focus")?.getAttribute("href");
    const state = dotted(count(total, "active event"), `as of ${when(time)}`);
    element.hidden = !time;
    fill(
      element,
      h("header", {}, h("h2", {}, "Happening now"), h("small.muted", {}, state)),
      total > 0 && h("div.tiles", {}, events.map(tile)),
    );
    element.querySelector(`a[href="${focused}"]`)?.focus({ preventScroll: true });
  }

  async function poll() {
    if (!shown || (element.isConnected && !document.hidden)) {
      // The rest of the page reports a server that does not answer.
      const answer = await get("/now").catch(() => null);
      const text = JSON.stringify(answer);
      if (answer && text !== shown) show(answer);
      shown = text;
    }
    setTimeout(poll, POLL);
  }

  poll();
  return element;
}
