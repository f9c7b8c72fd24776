// The offer to index the pictures, and the progress of that work.

import { address, get, post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { capital, count } from "../core/format.js";
import { go } from "../core/router.js";
import { gallery } from "./gallery.js";

const WAIT = 1500;
const STRIP = 6;

/** `onDone` is called when the indexing that it showed has ended. A `quiet` one only offers. */
export function indexOffer(onDone, quiet = false) {
  const element = h("div.index-offer", { role: "region", "aria-label": "Search by content" });
  const [bar, told] = [h("progress", { "aria-label": "Indexed" }), h("span.muted")];
  const change = (running) => () =>
    post("/index", { running }).then(show, ({ message }) => fill(element, line(message)));
  const line = (...content) => h("p", { dir: "auto" }, content);
  const stop = h("button.button", { onclick: change(false) }, "Stop");
  let timer, wasRunning;

  function poll() {
    get("/index").then(show, () => wasRunning && (timer = setTimeout(poll, 4 * WAIT)));
  }

  function offer({ pictures, indexed, refusal, error }) {
    if (indexed >= pictures || (refusal && quiet)) return null;
    const missing = count(pictures - indexed, indexed ? "more picture" : "picture");
    const title = h("b", {}, "Find photos by what they show. ");
    if (refusal) return line(title, capital(refusal));
    return [
      line(
        title,
        `Indexing ${missing} runs in the background. It may download a model, and uploads nothing.`,
        error && h("span.refusal", { role: "alert" }, ` It failed: ${error}`),
      ),
      h("button.button.primary", { onclick: change(true) }, "Index the pictures"),
    ];
  }

  function show(state) {
    const { running, pictures, indexed, progress } = state;
    clearTimeout(timer);
    if (running) {
      Object.assign(bar, { max: pictures || 1, value: indexed });
      told.textContent = capital(progress || "starting");
      if (!wasRunning) fill(element, line(h("b", {}, "Indexing. "), told, bar), stop);
      timer = setTimeout(poll, WAIT);
    } else if (wasRunning && indexed >= pictures) {
      fill(element, line(h("b", {}, "All pictures are indexed. "), "Search for what they show."));
    } else {
      fill(element, offer(state));
    }
    if (wasRunning && !running) onDone();
    wasRunning = running;
  }
  poll();
  return element;
}

/** The best few photos for a search of events, if the pictures are indexed and any shows it. */
export function photoStrip() {
  const element = h("section.photo-strip", { "aria-label": "Matching photos" });
  let asked;

  async function find(q) {
    const { indexed } = await get("/index");
    return indexed ? (await get("/photos/search", { q, limit: STRIP })).items : [];
  }

  async function update(q, anew) {
    if (q === asked && !anew) return;
    asked = q;
    fill(element);
    // The list of events says what went wrong.
    const items = q ? await find(q).catch(() => []) : [];
    if (q !== asked || !items.length) return;
    const all = h("a.button", { href: address("/photos", { q }) }, "All matching photos");
    fill(
      element,
      h("header", {}, h("h2", {}, "Photos"), h("div.tools", {}, all)),
      gallery(items, ({ key }) => go(address("/photos", { q, photo: key }))).element,
    );
  }
  return { element, update };
}
