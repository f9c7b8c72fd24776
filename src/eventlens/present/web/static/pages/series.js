import { get } from "../core/api.js";
import { h, section } from "../core/dom.js";
import { count, dotted, hueOf } from "../core/format.js";
import { setTitle } from "../core/router.js";
import { card, cover } from "../parts/card.js";
import { endless } from "../parts/paging.js";
import { occurrenceBars, rhythmOf, seriesAddress, spanOf } from "../parts/series.js";
import { notice, region } from "../parts/states.js";

const settingOf = (series) => dotted(series.place, spanOf(series));
const cards = (title, events) =>
  events.length > 0 &&
  h(
    "section",
    { "aria-label": title },
    h("header", {}, h("h2", {}, title)),
    h("div.cards", {}, events.map(card)),
  );

const seriesCard = (series) =>
  h(
    "a.card",
    { href: seriesAddress(series.id), "--hue": hueOf(series.name) },
    cover(series.events[0]),
    h("h3", { dir: "auto" }, series.name),
    h("p", {}, settingOf(series)),
    h("p.muted", {}, rhythmOf(series)),
  );

export function seriesListPage() {
  const page = region(({ series, total }) => {
    if (!total) {
      return notice("search", "No series", "No event here comes back.");
    }
    const grid = h("div.cards", {}, series.map(seriesCard));
    const fetchPage = async (offset) => (await get("/series", { offset })).series;
    const foot = endless(series, total, fetchPage, (more) => grid.append(...more.map(seriesCard)));
    const head = h("header.masthead", {}, h("h1", {}, "Series"));
    return h("div.event", {}, head, grid, foot.element);
  }, 6);
  page.load("/series");
  return { element: page.element, update: () => setTitle("Series") };
}

export function seriesPage(id) {
  const page = region((series) => {
    if (page.element.isConnected) setTitle(series.name);
    const mains = new Set(series.occurrences.map((one) => one.events[0]));
    const isMain = (event) => mains.has(event.id);
    const size = count(series.items, series.events[0].noun);
    return h(
      "article.event",
      {},
      h(
        "header.masthead",
        {},
        h(
          "div",
          {},
          h("p.setting", {}, settingOf(series)),
          h("h1", { dir: "auto" }, series.name),
          h("p.muted", {}, dotted(rhythmOf(series), size)),
        ),
      ),
      cards("Occurrences", series.events.filter(isMain)),
      h("div.graph", {}, section("Activity", occurrenceBars(series.occurrences))),
      cards(
        "Smaller events on the same days",
        series.events.filter((event) => !isMain(event)),
      ),
    );
  }, 6);
  page.load(`/series/${id}`);
  return { element: page.element, update() {} };
}
