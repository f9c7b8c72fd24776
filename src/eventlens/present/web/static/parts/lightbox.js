// One item at full size, with its credit and why it belongs. The `photo` parameter opens it.

import { address, get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { capital, when, wordsOf } from "../core/format.js";
import { iconButton } from "../core/icons.js";
import { eventAddress, setQuery } from "../core/router.js";
import { avatar, picture, placeholder, wordLink } from "./media.js";
import { region } from "./states.js";

const SWIPE_PIXELS = 60;
const isWeb = (url) => /^https?:\/\//i.test(url ?? "");
const outside = (href, text) =>
  h("a", { href, target: "_blank", rel: "noopener noreferrer" }, text);

function stage(item) {
  if (item.kind === "video" && item.full) {
    const onerror = () =>
      video.replaceWith(
        placeholder(h("a", { href: item.full }, "This video can't be played here. Open the file")),
      );
    const video = h("video", {
      src: item.full,
      poster: item.thumb,
      controls: true,
      autoplay: true,
      playsinline: true,
      onerror,
    });
    return video;
  }
  if (!item.full && !item.thumb)
    return h(
      "blockquote",
      { dir: "auto" },
      wordsOf(item) || placeholder("The collection holds no picture for this item"),
    );
  return picture([item.full, item.thumb], {
    alt: wordsOf(item),
    missing: "This picture is no longer available",
  });
}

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
  h(
    "ul.signals",
    {},
    signals.map(({ signal, evidence, weight }) =>
      h(
        "li",
        {},
        h("b", {}, capital(signal)),
        weight != null &&
          h(
            weight < 0 ? "span.against" : "span.for",
            {},
            `${weight < 0 ? "−" : "+"}${Math.abs(weight).toFixed(1)}`,
          ),
        h("small", { dir: "auto" }, evidence),
      ),
    ),
  ),
];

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

/** Items are at `base/KEY`. A list is `{items, total, more}`, where `more()` extends `items`. */
export function lightbox(base, controlsOf) {
  let [key, list] = [null, null];
  let touchedAt;
  const position = () => list?.items.findIndex((item) => String(item.key) === key) ?? -1;

  async function step(by) {
    const target = position() + by;
    if (position() < 0) return;
    if (target >= list.items.length) await list.more?.();
    if (key && list.items[target]) setQuery({ photo: list.items[target].key }, { replace: true });
  }

  function close() {
    if (history.state === "lightbox") history.back();
    else setQuery({ photo: null, in: null }, { replace: true });
  }

  const about = h("div.about");
  const why = region(reasons);
  const shown = region((item) => {
    fill(about, facts(item), controlsOf(item));
    const content = stage(item);
    if (!key) content.autoplay = false; // The viewer was closed before the answer came.
    return content;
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
      onkeydown: (press) => {
        const by = { ArrowLeft: -1, ArrowRight: 1 }[press.key];
        if (by && !press.altKey && !press.target.matches("video")) step(by);
      },
    },
    h(
      "div.stage",
      {
        onpointerdown: (press) => (touchedAt = press.clientX),
        onpointerup: ({ pointerType, clientX, target }) => {
          const swiped = pointerType === "touch" && Math.abs(touchedAt - clientX) > SWIPE_PIXELS;
          if (swiped && !target.matches("video")) step(Math.sign(touchedAt - clientX));
        },
      },
      h("header", {}, iconButton("close", "Close", close), counter),
      shown.element,
      h("nav", {}, previous, next),
    ),
    h("aside", {}, about, h("h3", {}, "Why it belongs"), why.element),
  );

  function update(photo, within) {
    [key, list] = [photo, within];
    if (!key) {
      element.querySelector("video")?.pause();
      return element.close();
    }
    const path = `${base}/${encodeURIComponent(key)}`;
    shown.load(path);
    why.load(`${path}/why`);
    const index = position();
    counter.textContent = index < 0 ? "" : `${index + 1} of ${list.total}`;
    // A disabled button would drop the focus, and with it the arrow keys.
    previous.ariaDisabled = String(index <= 0);
    next.ariaDisabled = String(index < 0 || index + 1 >= list.total);
    if (element.matches(":modal") || !element.isConnected) return;
    element.close(); // It is still open on a kept page that was left through a link in it.
    element.showModal();
  }
  return { element, update };
}
