// An event or a story in a list: a mosaic of its pictures, or its words when it has none.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { confidenceOf, headlineOf, hueOf, settingOf, sizeOf, titleOf } from "../core/format.js";
import { eventAddress } from "../core/router.js";
import { endless } from "./paging.js";
import { picture } from "./media.js";
import { kindBadge, typeBadge } from "./types.js";

const DOUBTFUL = 0.6;

/** A card quotes only what a search finds it by: the whole words in a title's first 600 characters. */
const searchedPart = (title) => (title.length > 600 ? title.slice(0, 601).replace(/\S*$/, "") : title);

function mosaic(items) {
  return h(
    "div.cover.mosaic",
    { "data-count": items.length },
    items.map((item) => picture([item.thumb])),
  );
}

/** The line of the covers' titles that is most about the event. An advert shares no word with it. */
function bestQuote(event) {
  const split = (text) => text.toLowerCase().match(/[\p{L}\p{M}]{3,}/gu) ?? [];
  const own = new Set(split([event.what, ...event.tags].join(" ")));
  // Database dumps spell their line breaks out. A web address makes a poor quote.
  const lines = event.covers
    .flatMap(({ title }) => searchedPart(title ?? "").split(/\n|\\[rn]/))
    .map((line) => line.replace(/(https?:\/\/|www\.)\S+/g, "").trim());
  const scored = lines.filter(Boolean).map((text) => {
    const words = split(text);
    return {
      text,
      score: words.filter((word) => own.has(word)).length / Math.sqrt(words.length + 1),
    };
  });
  return scored.filter(({ score }) => score > 0).sort((a, b) => b.score - a.score)[0]?.text;
}

function quotation(event) {
  const quote = (event.headline ?? bestQuote(event))?.replace(/^["“]+|["”]+$/g, "");
  if (!quote) {
    const words = event.tags.length ? event.tags : [titleOf(event)];
    return h(
      "div.cover.words.cloud",
      {},
      words.map((word, rank) => h("span", { dir: "auto", "--rank": rank }, word)),
    );
  }
  return h(
    "div.cover.words",
    {},
    h("q", { dir: "auto" }, quote),
    h(
      "div.tags",
      {},
      event.tags.slice(0, 4).map((tag) => h("span", { dir: "auto" }, tag)),
    ),
  );
}

export function cover(event) {
  const pictured = event.covers.filter((item) => item.thumb);
  return pictured.length ? mosaic(pictured) : quotation(event);
}

export function card(event) {
  const via = event.match === "related" && event.via.slice(0, 2).map(pairText).join(", ");
  const isPictured = event.covers.some((item) => item.thumb);
  const isDoubtful = confidenceOf(event) && event.confidence < DOUBTFUL;
  return h(
    event.events > 1 ? "a.card.story" : "a.card",
    // A story of one event has that event's page.
    { href: eventAddress(event.event ?? event.id), "--hue": hueOf(event.name) },
    cover(event),
    h("h3", { dir: "auto" }, titleOf(event)),
    isPictured && headlineOf(event) && h("p.headline", { dir: "auto" }, event.headline),
    h("p", {}, settingOf(event)),
    h("p.muted", {}, kindBadge(event), typeBadge(event.type), sizeOf(event)),
    isDoubtful && h("p.muted", {}, confidenceOf(event)),
    via !== false && h("p.via", {}, via ? `Related by ${via}` : "Related"),
    event.match === "meaning" && h("p.via", {}, "Similar in meaning"),
    event.match === "picture" && h("p.via", {}, "Found by its photos"),
  );
}

/** The cards of a listing's `answer`, and a foot that fetches more from `/stories` or `/events`. */
export function cardList(level, answer, parameters, onRequest) {
  const cards = h("div.cards", {}, answer[level].map(card));
  const fetchPage = async (offset) => (await get(`/${level}`, { ...parameters, offset }))[level];
  const total = answer.estimated ? Infinity : answer.total;
  const append = (page) => cards.append(...page.map(card));
  const foot = endless(answer[level], total, fetchPage, append, onRequest);
  return [cards, foot.element];
}

export const pairText = (pair) => pair.join(" + ");
