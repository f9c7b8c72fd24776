// An event's days, places, people and words. A panel with nothing to show is left out.

import { h, section } from "../core/dom.js";
import { dates, number, toTime } from "../core/format.js";
import { setQuery } from "../core/router.js";
import { barList } from "./bars.js";
import { map } from "./map.js";
import { avatar, wordLink } from "./media.js";

const weekday = dates({ weekday: "short", day: "numeric", month: "short" });

function places({ points, noun }) {
  const chart = map({ closestZoom: 13 });
  chart.show(points.map((point) => ({ ...point, weight: point.items })), noun);
  chart.fit(points);
  return h("section.places", { "aria-label": "Places" }, chart.element);
}

/** Choosing a day scrolls to the `summary`, and a person to `all`, the section with every item. */
export function factPanels(event, summary, all) {
  const days = event.days.map(({ day, items }) => ({
    label: weekday.format(toTime(day)),
    value: items,
    onclick: () => {
      setQuery({ from: day, to: day });
      summary.scrollIntoView();
    },
  }));
  const people = event.contributors.map(({ user, items }) => ({
    label: [avatar(user), h("span", {}, user)],
    value: items,
    onclick: () => {
      setQuery({ user });
      all.scrollIntoView();
    },
  }));
  const words = event.words.map(({ word, items }) => wordLink(word, h("small", {}, number(items))));
  return [
    days.length > 0 && section("Activity by day", barList(days)),
    event.points.length > 0 && places(event),
    people.length > 0 && section("Contributors", barList(people)),
    words.length > 0 && section("Words", h("div.chips", {}, words)),
  ];
}
