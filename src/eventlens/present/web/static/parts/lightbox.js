// One item at full size, with its credit and why it belongs. The `photo` parameter opens it.

import { address, get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { capital, number, when } from "../core/format.js";
import { iconButton } from "../core/icons.js";
import { eventAddress, setQuery } from "../core/router.js";
import { avatar, wordLink } from "./media.js";
import { stage, swipes } from "./stage.js";
import { region } from "./states.js";

const SIGNALS = { people: "Author", pixels: "Looks" };
const isWeb = (url) => /^https?:\/\//i.test(url ?? "");
const outside = (href, text) =>
  h("a", { href, target: "_blank", rel: "noopener noreferrer" }, text);

function facts(item) {
  const fact = (name, value) => value && [h("dt", {}, name), h("dd", { dir: "auto" }, value)];
  return [
    item.title && (item.thumb || item.kind !== "post") && h("h2", { dir: "auto" }, item.title),
    h(
      "div.byline",
      {},
      avatar(item.user),
      h(
        "span",
        {},
        h("b", { dir: "auto" }, item.user ?? "Unknown author"),
        h("small", {}, when(item.time, item.precision)),
      ),
    ),
    (item.title || item.thumb) && item.description && h("p", { dir: "auto" }, item.description),
    h(
      "dl",
      {},
      fact(
        "Licence",
        isWeb(item.licence) ? outside(item.licence, item.licence) : item.licence || "Not stated",
      ),
      fact("Place", item.lat != null && `${item.lat.toFixed(4)}, ${item.lon.toFixed(4)}`),
      fact("File", item.file),
      fact("Size", item.width && `${item.width} × ${item.height}`),
      fact("Source", isWeb(item.link) && outside(item.link, item.link.split("/")[2])),
    ),
    h(
      "div.chips",
      {},
      item.tags.map((tag) => wordLink(tag)),
    ),
  ];
}

const reasons = ({ summary, signals }) => [
  h("p", { dir: "auto" }, summary),
  signals.length > 0 &&
    h(
      "dl.signals",
      {},
      signals.map(({ signal, evidence }) => [
        h("dt", {}, SIGNALS[signal] ?? capital(signal)),
        h("dd", {}, evidence),
      ]),
    ),
];

/** As the viewer opens or closes, the rest of a double click would hit what has come into view. */
function ignoreRepeatedClicks() {
  addEventListener("click", dropIfRepeated, true);
}

function dropIfRepeated(click) {
  if (click.detail < 2) return removeEventListener("click", dropIfRepeated, true);
  click.preventDefault();
  click.stopPropagation();
}

// The open viewer hears the arrows wherever the focus is, as its buttons go with each item.
let stepOpenViewer;
addEventListener("keydown", ({ key, altKey, metaKey, target }) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
  const hasOwnUse = target.closest?.("video, input, select, dialog:not(.lightbox)");
  if (by && !altKey && !metaKey && !hasOwnUse) stepOpenViewer?.(by);
});

/** `list` names the gallery that the arrows walk through. */
export const openItem = (item, list) =>
  setQuery({ photo: item.key, in: list }, { state: "lightbox" });

/** Where a photo leads: to similar ones once the pictures are indexed, and `toEvent`. */
export function photoLinks({ key, thumb, event }, toEvent) {
  const similar = h("a.button", { href: address("/photos", { like: key }) }, "Similar photos");
  const own = toEvent && event != null && h("a.button", { href: eventAddress(event) }, "Its event");
  const element = h("div.photo-links", { hidden: !own }, own);
  const offer = ({ indexed }) => indexed && (element.prepend(similar), (element.hidden = false));
  if (thumb) get("/index").then(offer, () => {});
  return element;
}

/**
 * Items are at `base/KEY`. A list is `{items, total, more}`, where `more()` extends `items`.
 * `controlsOf(item, viewer)` gives what is shown under an item's facts.
 */
export function lightbox(base, controlsOf) {
  let [key, list] = [null, null];
  let found; // The key of the last item that the server knew.
  let isClosing = false;
  const position = () => list?.items.findIndex((item) => String(item.key) === key) ?? -1;

  /** Whether the list grew. */
  async function extend() {
    const { items, more } = list;
    const before = items.length;
    await more?.();
    return items.length > before;
  }

  /** Whether there was an item to go to. */
  async function step(by) {
    if (position() < 0) return false;
    if (position() + by >= list.items.length) await extend();
    const item = position() >= 0 && list.items[position() + by];
    if (item) setQuery({ photo: item.key }, { replace: true });
    return Boolean(item);
  }

  function close() {
    if (isClosing) return; // Going back takes a moment, and twice would leave the page.
    isClosing = true;
    if (history.state === "lightbox") history.back();
    else setQuery({ photo: null, in: null }, { replace: true });
  }

  /** Moves on from an item that is about to leave the list. */
  async function leave() {
    if ((await step(1)) || (await step(-1))) return;
    setQuery({ photo: null, in: null }, { replace: true });
  }

  /** After a reload or from a link, the item may lie beyond the list's first page. */
  async function showPosition() {
    const index = position();
    counter.textContent = index < 0 ? "" : `${number(index + 1)} of ${number(list.total)}`;
    // A disabled button would drop the focus.
    previous.ariaDisabled = String(index <= 0);
    next.ariaDisabled = String(index < 0 || index + 1 >= list.total);
    if (index < 0 && list && key === found && (await extend())) showPosition();
  }

  const about = h("div.about", { tabindex: "-1" });
  const why = region(reasons);
  const shown = region((item) => {
    if (about.contains(document.activeElement)) about.focus({ preventScroll: true });
    fill(about, facts(item), controlsOf(item, viewer));
    found = String(item.key);
    showPosition();
    return stage(item, key != null); // The viewer may have closed before the answer came.
  });
  const counter = h("span.counter", { "aria-live": "polite" });
  const [previous, next] = [
    iconButton("left", "Previous", () => step(-1)),
    iconButton("right", "Next", () => step(1)),
  ];
  const element = h(
    "dialog.lightbox",
    {
      "aria-label": "Viewer",
      oncancel: (cancel) => {
        cancel.preventDefault();
        close();
      },
    },
    h(
      "div.stage",
      swipes(step),
      h("header", {}, iconButton("close", "Close", close), counter),
      shown.element,
      h("nav", { "aria-label": "Items" }, previous, next),
    ),
    h("aside", { tabindex: "0" }, about, h("h3", {}, "Why it belongs"), why.element),
  );

  function update(photo, within) {
    if (Boolean(photo) !== element.matches(":modal")) ignoreRepeatedClicks();
    [key, list] = [photo, within];
    if (!key) {
      isClosing = false;
      element.querySelector("video")?.pause();
      return element.close();
    }
    const path = `${base}/${encodeURIComponent(key)}`;
    shown.load(path);
    why.load(`${path}/why`);
    showPosition();
    if (element.matches(":modal") || !element.isConnected) return;
    isClosing = false;
    element.close(); // It is still open on a kept page that was left through a link in it.
    element.showModal();
    stepOpenViewer = (by) => element.matches(":modal") && step(by);
  }

  function refresh() {
    if (!key) return;
    shown.reload();
    why.reload();
  }

  const viewer = { element, update, leave, refresh };
  return viewer;
}
