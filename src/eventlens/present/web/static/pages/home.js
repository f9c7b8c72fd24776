import { address, overview } from "../core/api.js";
import { h } from "../core/dom.js";
import { capital, count, plural } from "../core/format.js";
import { icon } from "../core/icons.js";
import { setTitle } from "../core/router.js";
import { atlas } from "../parts/atlas.js";
import { cardList, pairText } from "../parts/card.js";
import { explore } from "../parts/explore.js";
import { filterBar, filtersOf, levelOf, nounOf } from "../parts/filters.js";
import { freshness } from "../parts/freshness.js";
import { indexOffer, photoStrip } from "../parts/indexing.js";
import { nowBoard } from "../parts/now.js";
import { notice, region } from "../parts/states.js";
import { timeline } from "../parts/timeline.js";

const PAGE = 24;
const RISING = 4;
const KEPT_LISTS = 12;

const isNarrowed = (filters) => Object.keys(filters).some((name) => name !== "all");

const welcome = () =>
  h(
    "div.notice.welcome",
    {},
    icon("picture"),
    h("h3", {}, "Welcome. Nothing has arrived yet"),
    h("p", {}, "This page fills by itself as posts or photos come in."),
    h("p", {}, "Follow a stream with ", h("code", {}, "eventlens watch SOURCE")),
    h("p", {}, "Add photos or posts with ", h("code", {}, "eventlens detect FOLDER")),
  );

function nothingFound(filters) {
  if (isNarrowed(filters)) {
    return notice(
      "search",
      "No events match",
      "Try other words, a longer period or fewer filters.",
      h("a.button", { href: "/" }, "Clear search and filters"),
    );
  }
  if (filters.all)
    return notice("picture", "No events yet", "Add photos or posts with: eventlens detect FOLDER");
  return notice(
    "picture",
    "No larger events",
    "Events of one person with under five items are hidden.",
    h("a.button", { href: "/?all=true" }, "Show small events"),
  );
}

const expansionNote = (pairs) =>
  h(
    "div.chips.expansion",
    {},
    h("span.muted", {}, "Related events were added for"),
    pairs.map((pair) =>
      h("a.chip", { href: address("/", { q: pair.join(" ") }) }, h("span", {}, pairText(pair))),
    ),
  );

async function noResults(parameters) {
  const filters = filtersOf(parameters);
  if (isNarrowed(filters)) return nothingFound(filters);
  const isEmpty = await overview().then(
    ({ items }) => !items,
    () => false,
  );
  return isEmpty ? welcome() : nothingFound(filters);
}

function drawList(answer, parameters) {
  if (!answer.total) return noResults(parameters);
  const note = answer.expansion?.length > 0 && expansionNote(answer.expansion);
  return [note, cardList(parameters.level, answer, parameters)];
}

function headingOf(answer, noun) {
  if (!answer) return capital(plural(noun));
  const { total, estimated } = answer;
  return estimated ? `About ${count(Number(total.toPrecision(2)), noun)}` : count(total, noun);
}

export function homePage() {
  const heading = h("h1", { "aria-live": "polite" }, "Stories");
  let asked;

  const onShow = (answer) => (heading.textContent = headingOf(answer, nounOf(asked)));
  const results = region(drawList, 9, { keep: KEPT_LISTS, onShow });
  const [bar, time, place] = [filterBar(heading), timeline(), atlas()];
  const now = nowBoard({ limit: RISING });
  const photos = photoStrip();
  const offer = indexOffer(() => photos.update(asked.q, true), true);
  // Nobody loses a place in a list that is empty, or that they have yet to touch.
  const isInUse = () =>
    results.element.querySelector(".card") &&
    (scrollY > 0 || document.querySelector(".home :is(:focus, .card:hover, .atlas:hover)"));
  const fresh = freshness(isInUse, () => {
    for (const part of [results, bar, time, place]) part.reload();
  });

  return {
    element: h(
      "div.home",
      {},
      now,
      offer,
      photos.element,
      bar.element,
      explore(time.element, place.element),
      results.element,
      fresh.element,
    ),
    update(query) {
      const filters = { ...filtersOf(query), level: levelOf(query) };
      setTitle(query.q);
      now.classList.toggle("aside", Boolean(query.q));
      asked = { ...filters, sort: query.sort, limit: PAGE };
      fresh.check();
      results.load(`/${filters.level}`, asked);
      photos.update(query.q);
      bar.update(query);
      time.update(filters);
      place.update(filters);
    },
  };
}
