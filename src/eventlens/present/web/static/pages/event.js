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
import { eventEdits, itemActions, itemEdits, pinButton } from "../parts/edits.js";
import { factPanels } from "../parts/facts.js";
import { removable } from "../parts/filters.js";
import { gallery } from "../parts/gallery.js";
import { pagedItems } from "../parts/items.js";
import { lightbox, openItem, photoLinks } from "../parts/lightbox.js";
import { picture, wordLink } from "../parts/media.js";
import { keepingPlace, whenLoaded } from "../parts/place.js";
import { selection } from "../parts/selection.js";
import { seriesPanels } from "../parts/series.js";
import { shareMenu } from "../parts/share.js";
import { notice, region } from "../parts/states.js";
import { kindBadge, typeBadge } from "../parts/types.js";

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
  return {
    element: page.element,
    update: (given) => view?.update(given),
    refresh: () => (view ? view.refresh() : page.reload()),
  };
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

function pinnedCover({ pinned, covers: [cover] }) {
  if (!pinned.includes(cover?.key) || !cover.thumb) return null;
  const onclick = () => openItem(cover, "all");
  return h("button.button.pinned-cover", { onclick }, picture([cover.thumb]), "Pinned cover");
}

function masthead(event, share, select) {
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
    h(
      "div.tools",
      {},
      pinnedCover(event),
      hasPlace && h("a.button", { href: nearby }, "Nearby events"),
      share,
    ),
    h(
      "div.chips",
      {},
      event.tags.map((tag) => wordLink(tag)),
    ),
    eventEdits(event, select),
  );
}

function lengthSlider() {
  const output = h("output");
  const input = h("input", {
    type: "range",
    min: "1",
    "aria-label": "Summary length",
    oninput: () => (output.value = input.value),
    onchange: () => setQuery({ n: input.value }, { replace: "n" in query() }),
  });
  const element = h("label.slider", {}, "Length", input, output);
  function set(length, most) {
    [element.hidden, input.max] = [most < 2, most];
    output.value = input.value = length;
  }
  return { element, set };
}

function eventView(base, event) {
  const { noun } = event;
  const most = () => Math.min(LONGEST, event.items);
  const length = () => clamp(Number.parseInt(query().n) || USUAL_LENGTH, 1, most());
  const lists = {};
  const element = h("article.event");
  const actions = itemActions(() => event);
  const chosen = selection(element, actions, () => lists.all);
  const viewer = lightbox(`${base}/items`, (item) => [
    photoLinks(item),
    itemEdits(item, viewer, actions, pinButton(item, event)),
  ]);
  const showViewer = () => viewer.update(query().photo, lists[query().in ?? "summary"]);
  const rowsOf = (list) => (items) => gallery(items, (item) => openItem(item, list), event.pinned);
  const nothing = () =>
    notice("picture", `No ${plural(noun)} here`, "Choose a longer period, or remove a filter.");

  const summary = region(({ items }) => {
    const walked = withOpenItem(items, lists.summary?.items ?? []);
    lists.summary = { items: walked, total: walked.length };
    showViewer();
    return items.length ? rowsOf(null)(items).element : nothing();
  }, 4);

  const tally = h("span.muted");
  const everything = pagedItems(`${base}/items`, rowsOf("all"), nothing, (list) => {
    lists.all = list;
    tally.textContent = number(list.total);
    showViewer();
  });

  const slider = lengthSlider();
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
    h("header", {}, h("h2", {}, `All ${plural(noun)}`), tally, userChip, chosen.toggle()),
    everything.element,
  );
  const share = shareMenu(base, length);

  function update({ from, to, user, method }) {
    setTitle(event.name);
    slider.set(length(), most());
    if (range) range.select({ from, to });
    const [start, end] = [toTime(from ?? event.start ?? ""), toEnd(to ?? event.end ?? "")];
    const label = start <= end ? period(start, end) : "Time range";
    fill(rangeChip, (from || to) && removable(label, { from: null, to: null }));
    fill(userChip, user && removable(user, { user: null }));
    summary.load(`${base}/summary`, { n: length(), from, to, method });
    everything.load({ from, to, user });
    showViewer();
  }

  const shortly = h(
    "section.summary",
    { "aria-label": "Summary" },
    h("header", {}, h("h2", {}, "Summary"), rangeChip, slider.element),
    range && range.element,
    summary.element,
  );

  /** The parts that are built from the event, and so anew after an edit. */
  const describe = () => ({
    head: masthead(event, share, chosen.toggle()),
    steps: course(base, event, () => shortly.scrollIntoView()),
    panels: h("div.panels", {}, factPanels(event, shortly, all)),
    ...(isStory(event) && { events: eventsOf(event) }),
  });
  let parts = describe();

  async function redraw() {
    const fresh = describe();
    if (range && event.activity.length) range.draw(event.activity);
    const loading = Object.values(fresh).map(whenLoaded);
    await Promise.all([summary.reload(), everything.refresh(), ...loading]);
    for (const name in fresh) parts[name].replaceWith(fresh[name]);
    parts = fresh;
    if (element.isConnected) update(query());
  }

  /** An edit may end this event, or hand its items to another. */
  async function refresh() {
    const [now] = await get(`/edits/choices/${base.split("/").at(-1)}`);
    const id = now?.event ?? now?.id;
    if (!element.isConnected) return;
    if (!now) return go("/", { replace: true });
    if (id !== event.id && eventAddress(id) !== base) return go(eventAddress(id), { replace: true });
    const pinned = String(event.pinned);
    event = await get(base);
    await keepingPlace(redraw);
    if (pinned !== String(event.pinned)) viewer.refresh();
  }

  const { head, steps, panels, events } = parts;
  fill(
    element,
    head,
    isStory(event) ? [steps, shortly, events] : [shortly, steps],
    panels,
    !isStory(event) && seriesPanels(base, event),
    all,
    chosen.element,
    viewer.element,
  );
  return { element, update, refresh };
}

/** A summary is picked anew after an edit. The viewer's list keeps the open item all the same. */
function withOpenItem(items, earlier) {
  const isOpen = ({ key }) => String(key) === query().photo;
  const place = earlier.findIndex(isOpen);
  return place < 0 || items.some(isOpen) ? items : items.toSpliced(place, 0, earlier[place]);
}
