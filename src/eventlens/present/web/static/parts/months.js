// The timeline of photos: a section a month, with a heading over each event or story in it.

import { h } from "../core/dom.js";
import {
  count,
  dates,
  dotted,
  number,
  settingOf,
  sizeOf,
  titleOf,
  toTime,
  when,
} from "../core/format.js";
import { eventAddress, setQuery } from "../core/router.js";
import { gallery } from "./gallery.js";
import { kindBadge, typeBadge } from "./types.js";

export function monthName(month) {
  if (month === "undated") return "Undated";
  return month.includes("-") ? when(`${month}-01`, "month") : `${month}, month unknown`;
}

const dayOfMonth = dates({ day: "numeric", month: "short" });
const hasDay = ({ time, precision }) => time && !["month", "year"].includes(precision);
const daysOf = (...ends) =>
  ends.every(hasDay) ? dayOfMonth.formatRange(...ends.map(({ time }) => toTime(time))) : "";

const occasionLink = (story) =>
  h(
    "a.occasion-link",
    { href: eventAddress(story.id) },
    h("h3", { dir: "auto" }, titleOf(story)),
    h(
      "span.muted",
      {},
      kindBadge(story),
      typeBadge(story.type),
      dotted(settingOf(story), sizeOf({ ...story, noun: "photo" })),
    ),
  );

/** `append` takes one page after another. A month or an occasion may go on in the next. */
export function monthList(months, onOpen) {
  const element = h("div.months");
  const sizes = new Map(months.map(({ month, photos }) => [month, photos]));
  let section, rows, days, first, last;

  function append({ items, occasions }) {
    for (const item of items) {
      const isNewMonth = item.month !== last?.month;
      if (isNewMonth) {
        const [name, size] = [monthName(item.month), sizes.get(item.month)];
        section = h(
          "section.month",
          { "aria-label": name, "data-month": item.month },
          h("header", {}, h("h2", {}, name), size && h("span.muted", {}, count(size, "photo"))),
        );
        element.append(section);
      }
      if (isNewMonth || item.occasion !== last.occasion) {
        const story = occasions.find(({ id }) => id === item.occasion);
        [rows, days, first] = [gallery([], onOpen), h("p.muted"), item];
        const heading = story ? occasionLink(story) : days;
        section.append(h(story ? "div.occasion" : "div.singles", {}, heading, rows.element));
      }
      if (!item.occasion) days.textContent = daysOf(item, first);
      rows.append([item]);
      last = item;
    }
  }
  return { element, append };
}

/** A menu of all months. It follows the month that is being read in `list`. */
export function monthPicker(months, first, list) {
  const years = Map.groupBy(months, ({ month }) => month.split("-")[0]);
  const option = ({ month, photos }) =>
    h("option", { value: month }, `${monthName(month)} (${number(photos)})`);
  const select = h(
    "select",
    { "aria-label": "Go to a month", onchange: jump },
    [...years].map(([year, own]) =>
      year === "undated" ? own.map(option) : h("optgroup", { label: year }, own.map(option)),
    ),
  );
  select.value = first;

  function jump() {
    if (select.value === first) scrollTo(0, 0);
    else setQuery({ month: select.value });
  }

  function follow() {
    if (!select.isConnected) return;
    const edge = select.getBoundingClientRect().bottom + 60;
    const begun = (section) => section.getBoundingClientRect().top < edge;
    select.value = [...list.querySelectorAll(".month")].findLast(begun)?.dataset.month ?? first;
  }
  onscroll = follow; // The next menu takes over from this one.
  return select;
}
