import { address } from "../core/api.js";
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { setTitle } from "../core/router.js";
import { atlas } from "../parts/atlas.js";
import { cardList, pairText } from "../parts/card.js";
import { filterBar, filtersOf, levelOf, nounOf } from "../parts/filters.js";
import { nowStrip } from "../parts/now.js";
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
  const heading = h("h1", { "aria-live": "polite" }, "Stories");

  const results = region((answer, parameters) => {
    const { total, estimated, expansion } = answer;
    const noun = nounOf(parameters);
    heading.textContent = estimated
      ? `About ${count(Number(total.toPrecision(2)), noun)}`
      : count(total, noun);
    if (!total) return nothingFound(filtersOf(parameters));
    const note = expansion?.length > 0 && expansionNote(expansion);
    return [note, cardList(parameters.level, answer, parameters)];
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
      const filters = { ...filtersOf(query), level: levelOf(query) };
      setTitle(query.q);
      results.load(`/${filters.level}`, { ...filters, sort: query.sort, limit: PAGE });
      bar.update(query);
      time.update(filters);
      place.update(filters);
    },
  };
}
