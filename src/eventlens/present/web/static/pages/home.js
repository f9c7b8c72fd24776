import { address, get } from "../core/api.js";
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { setTitle } from "../core/router.js";
import { atlas } from "../parts/atlas.js";
import { card, pairText } from "../parts/card.js";
import { filterBar, filtersOf } from "../parts/filters.js";
import { nowStrip } from "../parts/now.js";
import { endless } from "../parts/paging.js";
import { notice, region } from "../parts/states.js";
import { timeline } from "../parts/timeline.js";

const PAGE = 24;

function nothingFound(filters) {
  if (Object.keys(filters).some((name) => name !== "all")) {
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
  const heading = h("h1", { "aria-live": "polite" }, "Events");

  const results = region(({ total, estimated, events, expansion }, parameters) => {
    heading.textContent = estimated
      ? `About ${count(Number(total.toPrecision(2)), "event")}`
      : count(total, "event");
    if (!total) return nothingFound(filtersOf(parameters));
    const cards = h("div.cards", {}, events.map(card));
    const fetchPage = async (offset) => (await get("/events", { ...parameters, offset })).events;
    const foot = endless(events, estimated ? Infinity : total, fetchPage, (page) => cards.append(...page.map(card)));
    return [expansion?.length > 0 && expansionNote(expansion), cards, foot.element];
  }, 9);
  const [bar, time, place] = [filterBar(heading), timeline(), atlas()];

  return {
    element: h(
      "div.home",
      {},
      nowStrip(),
      bar.element,
      h("div.explore", {}, time.element, place.element),
      results.element,
    ),
    update(query) {
      const filters = filtersOf(query);
      setTitle(query.q);
      results.load("/events", { ...filters, sort: query.sort, limit: PAGE });
      bar.update(query);
      time.update(filters);
      place.update(filters);
    },
  };
}
