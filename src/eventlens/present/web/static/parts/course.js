// How a story or a long event went: its developments in order, or its days and stops on a map.

import { h } from "../core/dom.js";
import { DAY, count, dates, dotted, toIso, toTime } from "../core/format.js";
import { eventAddress, setQuery } from "../core/router.js";
import { map } from "./map.js";
import { region } from "./states.js";

const weekday = dates({ weekday: "short", day: "numeric", month: "short" });
const clock = dates({ hour: "2-digit", minute: "2-digit" });
const nameOf = ({ name }) => name !== "Untitled" && name;
const dayOf = (step) => step.start.slice(0, 10);

/** The map's markers are the numbers of the days. */
function route(steps, numberOf) {
  const stops = steps
    .filter(({ lat }) => lat != null)
    .map((step) => ({
      ...step,
      weight: 1,
      label: numberOf(dayOf(step)),
      href: step.event != null && eventAddress(step.event),
      name: dotted(nameOf(step), step.place),
    }));
  if (!stops.length) return null;
  const chart = map({ closestZoom: 13, joined: true });
  chart.show(stops, "stop");
  chart.fit(stops);
  return chart.element;
}

/** Choosing a day or a development narrows the page to it, and then calls `onChoose`. */
export function course(base, { noun, events }, onChoose) {
  const choose = (from, to) => () => {
    setQuery({ from, to });
    onChoose();
  };

  function row(step, largest) {
    const { start, end, event, headline, place, items } = step;
    const title = headline || nameOf(step) || place;
    const action =
      event != null
        ? { href: eventAddress(event) }
        : { onclick: choose(toIso(toTime(start)), toIso(toTime(end) + 1000)) };
    return h(
      "li",
      {},
      h(
        action.href ? "a.step" : "button.step",
        { ...action, "--size": items / largest },
        h("time", { datetime: start }, clock.format(toTime(start))),
        h("i"),
        h(
          "span",
          {},
          title && h("b", { dir: "auto" }, title),
          h("small.muted", { dir: "auto" }, dotted(count(items, noun), place !== title && place)),
        ),
      ),
    );
  }

  const { element, load } = region(({ days, sub_events }) => {
    const steps = sub_events.filter(({ start }) => start);
    if (steps.length < 2) return null;
    const isNews = steps.some(({ headline }) => headline);
    const largest = Math.max(...steps.map(({ items }) => items));
    const numberOf = (day) => (toTime(day) - toTime(dayOf(steps[0]))) / DAY + 1;
    const places = new Map(days.map(({ day, place }) => [day, place]));
    const list = [...Map.groupBy(steps, dayOf)].map(([day, own]) => [
      h(
        "h3",
        {},
        h(
          "button",
          { onclick: choose(day, day) },
          !isNews && h("span.number", {}, `Day ${numberOf(day)}`),
          dotted(weekday.format(toTime(day)), !isNews && places.get(day)),
        ),
      ),
      h(
        "ol",
        {},
        own.map((step) => row(step, largest)),
      ),
    ]);
    const title = isNews ? "Developments" : events > 1 ? "Days and stops" : "Sub-events";
    return h(
      "section.course",
      { "aria-label": title },
      h("header", {}, h("h2", {}, title)),
      h("div.steps", {}, list),
      !isNews && route(steps, numberOf),
    );
  }, 0);
  load(`${base}/parts`);
  return element;
}
