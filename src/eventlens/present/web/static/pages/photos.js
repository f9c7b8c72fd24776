// All photos by month, or those that show `q`, or those that are `like` one.

import { address, get } from "../core/api.js";
import { clamp, fill, h } from "../core/dom.js";
import { count } from "../core/format.js";
import { query, setTitle } from "../core/router.js";
import { itemActions, itemEdits } from "../parts/edits.js";
import { gallery } from "../parts/gallery.js";
import { indexOffer } from "../parts/indexing.js";
import { lightbox, openItem, photoLinks } from "../parts/lightbox.js";
import { picture } from "../parts/media.js";
import { monthList, monthName, monthPicker } from "../parts/months.js";
import { endless } from "../parts/paging.js";
import { catchUp, keepingPlace } from "../parts/place.js";
import { selection } from "../parts/selection.js";
import { notice, region } from "../parts/states.js";

const PAGE = 120;
const LARGEST_PAGE = 1000;

const open = (item) => openItem(item, null);
const toAll = () => h("a.button", { href: "/photos" }, "See all photos");

export function photosPage() {
  const body = h("div");
  const element = h("div.photos");
  const actions = itemActions(([first]) => {
    const time = view.list?.items.find(({ key }) => key === first)?.time;
    return { start: time, end: time };
  });
  const chosen = selection(element, actions);
  const toggle = chosen.toggle();
  const viewer = lightbox("/photos", (item) => [
    photoLinks(item, true),
    itemEdits(item, viewer, actions),
  ]);
  const showViewer = () => viewer.update(query().photo, view.list);
  // The last timeline is kept, so that the way back from a search finds it as it was left.
  let view, kept;

  function show({ q, like, month }, anew) {
    const wanted = JSON.stringify([q, like, month]);
    if (wanted === view?.wanted && !anew) return;
    if (view) view.scroll = scrollY;
    if (q) view = search(q, showViewer);
    else if (like) view = similar(like, showViewer);
    else view = kept = wanted === kept?.wanted ? kept : timeline(month, showViewer);
    view.wanted = wanted;
    view.tools.after(toggle);
    fill(body, view.element);
    scrollTo(0, view.scroll ?? 0);
  }

  const offer = indexOffer(() => body.isConnected && view !== kept && show(query(), true));
  return {
    element: fill(element, offer, body, chosen.element, viewer.element),
    refresh() {
      if (view !== kept) kept = undefined;
      return keepingPlace(view.refresh);
    },
    update(given) {
      show(given);
      setTitle(view.title);
      showViewer();
    },
  };
}

/** What the page shows under one title. It gets its `list`, for the viewer, once that has come. */
function newView(title, ...content) {
  const [tally, tools] = [h("span.muted", { role: "status" }), h("div.tools")];
  const header = h("header.photos-bar", {}, h("h1", { dir: "auto" }, title), tally, tools);
  return { title, tally, tools, element: h("div", {}, header, content) };
}

function timeline(wanted, onList) {
  let months, start;
  let length = 0; // To which the list grows again after an edit.
  const photos = region(async (answer, { offset }) => {
    const sections = monthList(months, open);
    const take = (page) => {
      sections.append(page);
      return page.items;
    };
    const fetchPage = (done) => {
      const limit = clamp(length - done, PAGE, LARGEST_PAGE);
      return get("/photos", { limit, offset: offset + done }).then(take);
    };
    const [items, total] = [take(answer), answer.total - offset];
    const foot = endless(items, total, fetchPage, () => {});
    const list = { items, total, more: foot.more };
    await catchUp(list, length);
    view.list = list;
    onList();
    const month = months[start - 1]?.month;
    const href = address("/photos", { month });
    const newer = month && h("a.button", { href }, `Newer: ${monthName(month)}`);
    return [newer, sections.element, foot.element];
  }, 6);
  const whole = region((answer) => {
    ({ months } = answer);
    if (!months.length) {
      return notice("picture", "No photos yet", "Add some with: eventlens detect FOLDER");
    }
    start = startOf(months, wanted);
    view.tally.textContent = count(months.at(-1).offset + months.at(-1).photos, "photo");
    fill(view.tools, monthPicker(months, months[start].month, whole.element));
    photos.load("/photos", { limit: PAGE, offset: months[start].offset });
    return photos.element;
  }, 6);
  const view = newView("Photos", whole.element);
  view.refresh = async () => {
    length = view.list?.items.length ?? 0;
    await whole.reload();
    if (months.length) await photos.reload();
  };
  whole.load("/photos/months");
  return view;
}

/** The wanted month or year or, if it has no photos, the nearest one before it. */
function startOf(months, wanted) {
  if (!wanted) return 0;
  const exact = months.findIndex(({ month }) => month === wanted);
  const isReached = ({ month }) => month.slice(0, wanted.length) <= wanted;
  const found = exact < 0 ? months.findIndex(isReached) : exact;
  return found < 0 ? months.length - 1 : found;
}

function withMatches(view, path, parameters, nothing, onList) {
  const found = region(({ items }) => {
    const size = items.length ? count(items.length, "photo") : "";
    view.tally.textContent = items.length < PAGE ? size : `The best ${PAGE}`;
    view.list = { items, total: items.length };
    onList();
    return items.length ? gallery(items, open).element : nothing;
  }, 6);
  found.load(path, { ...parameters, limit: PAGE });
  view.refresh = found.reload;
  view.tools.append(toAll());
  view.element.append(found.element);
  return view;
}

function search(q, onList) {
  const advice = h("span", {}, "Try other words.");
  const caveat = " Photos that are not indexed match only by their text.";
  get("/index").then(
    ({ pictures, indexed }) => indexed < pictures && advice.append(caveat),
    () => {}, // The search says what went wrong.
  );
  const toEvents = h("a.button", { href: address("/", { q }) }, "Search events instead");
  const nothing = notice("search", "No photos match", advice, toEvents);
  return withMatches(newView(`Photos of “${q}”`), "/photos/search", { q }, nothing, onList);
}

function similar(key, onList) {
  const path = `/photos/${encodeURIComponent(key)}`;
  const original = region(({ thumb }) => picture([thumb], { alt: "The photo to compare with" }));
  original.load(path);
  const view = newView("Similar photos", h("div.original", {}, original.element));
  const nothing = notice("search", "No similar photos", "No other photo looks like this one.");
  return withMatches(view, `${path}/similar`, {}, nothing, onList);
}
