// The page of an event, and of a story, which adds its events.

import { address, get } from "../core/api.js";
import { clamp, fill, h } from "../core/dom.js";
import {
  capital,
  confidenceOf,
  count,
  dotted,
  headlineOf,
  isStory,
  number,
  period,
  plural,
  settingOf,
  sizeOf,
  titleOf,
  toEnd,
  toTime,
} from "../core/format.js";
import { eventAddress, go, query, setQuery, setTitle } from "../core/router.js";
import { brush } from "../parts/brush.js";
import { cardList } from "../parts/card.js";
import { course } from "../parts/course.js";
import { eventEdits, itemEdits } from "../parts/edits.js";
import { factPanels } from "../parts/facts.js";
import { removable } from "../parts/filters.js";
import { gallery } from "../parts/gallery.js";
import { lightbox, openItem, photoLinks } from "../parts/lightbox.js";
import { wordLink } from "../parts/media.js";
import { endless } from "../parts/paging.js";
import { seriesPanels } from "../parts/series.js";
import { shareMenu } from "../parts/share.js";
import { notice, region } from "../parts/states.js";
import { kindBadge, typeBadge } from "../parts/types.js";

const PAGE = 60;
const EVENTS = 10;
const USUAL_LENGTH = 12;
const LONGEST = 60;

export function eventPage(base) {
  let view;
  const page = region((event) => {
    if (event.event != null) {
      // A story of one event has that event's page.
      if (page.element.isConnected) go(eventAddress(event.event) + location.search, { replace: true });
      return null;
    }
    view = eventView(base, event);
    // The viewer can only open once the page is in the document.
    requestAnimationFrame(() => page.element.isConnected && view.update(query()));
    return view.element;
  }, 6);
  page.load(base);
  return { element: page.element, update: (given) => view?.update(given) };
}

const storyLink = (story) =>
  h(
    "a.part-of",
    { href: eventAddress(story.id) },
    kindBadge(story),
    "Part of ",
    h("bdi", {}, titleOf(story)),
    h("span.muted", {}, ` · ${count(story.events, "event")}`),
  );

function eventsOf(story) {
  const list = region((answer, parameters) => cardList("events", answer, parameters, true), 4);
  // The list waits to be asked for more, or the sections below could never be reached.
  list.load("/events", { story: story.id, all: true, sort: "start", limit: EVENTS });
  return h(
    "section",
    { "aria-label": "Events" },
    h("header", {}, h("h2", {}, "Events"), h("span.muted", {}, number(story.events))),
    list.element,
  );
}

function masthead(event, share) {
  const badge = typeBadge(event.type);
  const hasPlace = event.lat != null;
  const nearby =
    hasPlace && address("/", { near: `${event.lat.toFixed(4)},${event.lon.toFixed(4)},5` });
  return h(
    "header.masthead",
    {},
    h(
      "div",
      {},
      event.part_of && storyLink(event.part_of),
      h("p.setting", {}, settingOf(event)),
      h("h1", { dir: "auto" }, titleOf(event)),
      headlineOf(event) && h("p.headline", { dir: "auto" }, event.headline),
      h(
        "p.muted",
        {},
        kindBadge(event),
        badge && h("a", { href: address("/", { type: event.type }) }, badge),
        dotted(sizeOf(event), ...[event.audience, event.reach].filter(Boolean).map(capital)),
      ),
      confidenceOf(event) &&
        h(
          "p.confidence",
          {},
          h("b", {}, confidenceOf(event)),
          ` that any two of these ${plural(event.noun)} belong together`,
        ),
    ),
    h("div.tools", {}, hasPlace && h("a.button", { href: nearby }, "Nearby events"), share),
    h(
      "div.chips",
      {},
      event.tags.map((tag) => wordLink(tag)),
    ),
    eventEdits(event),
  );
}

function lengthSlider(most) {
  const output = h("output");
  const input = h("input", {
    type: "range",
    min: "1",
    max: most,
    "aria-label": "Summary length",
    oninput: () => (output.value = input.value),
    onchange: () => setQuery({ n: input.value }, { replace: "n" in query() }),
  });
  return {
    element: h("label.slider", { hidden: most < 2 }, "Length", input, output),
    set: (length) => (output.value = input.value = length),
  };
}

function eventView(base, event) {
  const { noun } = event;
  const most = Math.min(LONGEST, event.items);
  const length = () => clamp(Number.parseInt(query().n) || USUAL_LENGTH, 1, most);
  const lists = {};
  const viewer = lightbox(`${base}/items`, (item) => [photoLinks(item), itemEdits(event, item)]);
  const showViewer = () => viewer.update(query().photo, lists[query().in ?? "summary"]);
  const nothing = () =>
    notice("picture", `No ${plural(noun)} here`, "Choose a longer period, or remove a filter.");

  const summary = region(({ items }) => {
    lists.summary = { items, total: items.length };
    showViewer();
    return items.length ? gallery(items, (item) => openItem(item, null)).element : nothing();
  }, 4);

  const tally = h("span.muted");
  const everything = region(({ items, total }, parameters) => {
    const rows = gallery(items, (item) => openItem(item, "all"));
    const fetchPage = async (offset) =>
      (await get(`${base}/items`, { ...parameters, offset })).items;
    const foot = endless(items, total, fetchPage, rows.append);
    lists.all = { items, total, more: foot.more };
    tally.textContent = number(total);
    showViewer();
    return total ? [rows.element, foot.element] : nothing();
  }, 4);

  const slider = lengthSlider(most);
  const range =
    event.activity.length > 1 &&
    brush({
      height: (bin) => bin.items,
      describe: (bin) => count(bin.items, noun),
      onRange: setQuery,
    });
  if (range) range.draw(event.activity);
  const [rangeChip, userChip] = [h("span.chips"), h("span.chips")];
  const all = h(
    "section.all",
    { "aria-label": `All ${plural(noun)}` },
    h("header", {}, h("h2", {}, `All ${plural(noun)}`), tally, userChip),
    everything.element,
  );
  const share = shareMenu(
    base,
    event.covers.some((item) => item.thumb),
    length,
  );

  function update({ from, to, user, method }) {
    setTitle(event.name);
    slider.set(length());
    if (range) range.select({ from, to });
    const [start, end] = [toTime(from ?? event.start ?? ""), toEnd(to ?? event.end ?? "")];
    const chosen = start <= end ? period(start, end) : "Time range";
    fill(rangeChip, (from || to) && removable(chosen, { from: null, to: null }));
    fill(userChip, user && removable(user, { user: null }));
    summary.load(`${base}/summary`, { n: length(), from, to, method });
    everything.load(`${base}/items`, { limit: PAGE, from, to, user });
    showViewer();
  }

  const shortly = h(
    "section.summary",
    { "aria-label": "Summary" },
    h("header", {}, h("h2", {}, "Summary"), rangeChip, slider.element),
    range && range.element,
    summary.element,
  );
  const steps = course(base, event, () => shortly.scrollIntoView());
  const element = h(
    "article.event",
    {},
    masthead(event, share),
    isStory(event) ? [steps, shortly, eventsOf(event)] : [shortly, steps],
    h("div.panels", {}, factPanels(event, shortly, all)),
    !isStory(event) && seriesPanels(base, event),
    all,
    viewer.element,
  );
  return { element, update };
}
