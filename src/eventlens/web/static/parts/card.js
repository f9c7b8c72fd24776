// An event in a list: a mosaic of its pictures, or its words when it has none.

import { h } from "../core/dom.js";
import { hueOf, settingOf, sizeOf, titleOf, wordsOf } from "../core/format.js";
import { eventAddress } from "../core/router.js";
import { picture } from "./media.js";

function mosaic(items) {
  return h("div.cover.mosaic", { "data-count": items.length }, items.map((item) => picture([item.thumb])));
}

function quotation(event) {
  // Titles such as IMG_0042 say nothing, so the one with the most words is shown.
  const wordCount = (text) => text.match(/\p{L}{2,}(?=\s)/gu)?.length ?? 0;
  const [best = ""] = event.covers.map(wordsOf).sort((a, b) => wordCount(b) - wordCount(a));
  const telling = wordCount(best) > 0 || event.noun === "post";
  return h("div.cover.words", {},
    h(telling && best ? "q" : "strong", { dir: "auto" }, (telling && best) || titleOf(event)),
    h("div.tags", {}, (event.tags ?? []).slice(0, 4).map((tag) => h("span", { dir: "auto" }, tag))));
}

export function card(event) {
  const pictured = event.covers.filter((item) => item.thumb);
  const via = event.match === "related" && (event.via ?? []).slice(0, 2).map(pairText).join(", ");
  return h("a.card", { href: eventAddress(event.id), "--hue": hueOf(titleOf(event)) },
    pictured.length ? mosaic(pictured) : quotation(event),
    h("h3", { dir: "auto" }, titleOf(event)),
    h("p", {}, settingOf(event)),
    h("p.muted", {}, sizeOf(event)),
    via !== false && h("p.via", {}, via ? `Related by ${via}` : "Related"));
}

export const pairText = (pair) => [pair].flat().join(" + ");
