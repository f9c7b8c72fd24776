import { address, get, overview } from "../core/api.js";
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { icon } from "../core/icons.js";
import { setTitle } from "../core/router.js";
import { atlas } from "../parts/atlas.js";
import { cardList, pairText } from "../parts/card.js";
import { filterBar, filtersOf, levelOf, nounOf } from "../parts/filters.js";
import { indexOffer, photoStrip } from "../parts/indexing.js";
import { nowBoard } from "../parts/now.js";
import { notice, region } from "../parts/states.js";
import { timeline } from "../parts/timeline.js";

const PAGE = 24;
const RISING = 4;
const WAIT = 2000;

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

export function homePage() {
  const heading = h("h1", { "aria-live": "polite" }, "Stories");
  let asked, timer;

  /** A store that shows nothing may be filling. Nobody has a place to lose on such a page. */
  function awaitEvents(parameters, wasEmpty) {
    clearTimeout(timer);
    timer = setTimeout(async () => {
      const found = wasEmpty
        ? overview().then(({ items }) => items)
        : get(`/${parameters.level}`, { ...parameters, limit: 0 }).then(({ total }) => total);
      const hasGrown = await found.catch(() => false);
      if (JSON.stringify(parameters) !== JSON.stringify(asked)) return;
      if (!hasGrown) return awaitEvents(parameters, wasEmpty);
      for (const part of [results, time, place]) part.reload();
    }, WAIT);
  }

  async function noResults(parameters) {
    const filters = filtersOf(parameters);
    if (isNarrowed(filters)) return nothingFound(filters);
    const isEmpty = await overview().then(
      ({ items }) => !items,
      () => false,
    );
    awaitEvents(parameters, isEmpty);
    return isEmpty ? welcome() : nothingFound(filters);
  }

  const results = region((answer, parameters) => {
    const { total, estimated, expansion } = answer;
    const noun = nounOf(parameters);
    heading.textContent = estimated
      ? `About ${count(Number(total.toPrecision(2)), noun)}`
      : count(total, noun);
    if (!total) return noResults(parameters);
    const note = expansion?.length > 0 && expansionNote(expansion);
    return [note, cardList(parameters.level, answer, parameters)];
  }, 9);
  const [bar, time, place] = [filterBar(heading), timeline(), atlas()];
  const now = nowBoard({ limit: RISING });
  const photos = photoStrip();
  const offer = indexOffer(() => photos.update(asked.q, true), true);

  return {
    element: h(
      "div.home",
      {},
      now,
      offer,
      photos.element,
      bar.element,
      h("div.explore", {}, time.element, place.element),
      results.element,
    ),
    update(query) {
      const filters = { ...filtersOf(query), level: levelOf(query) };
      setTitle(query.q);
      now.classList.toggle("aside", Boolean(query.q));
      asked = { ...filters, sort: query.sort, limit: PAGE };
      results.load(`/${filters.level}`, asked);
      photos.update(query.q);
      bar.update(query);
      time.update(filters);
      place.update(filters);
    },
  };
}
