// The series that hold an event.

import { get } from "../core/api.js";
import { h, section } from "../core/dom.js";
import { DAY, capital, count, dotted, period, toTime } from "../core/format.js";
import { eventAddress } from "../core/router.js";
import { barList } from "./bars.js";

const LATEST = 8;

export const seriesAddress = (id) => `/series/${encodeURIComponent(id)}`;
export const spanOf = ({ start, end }) => period(toTime(start), toTime(end) + DAY);
export const rhythmOf = ({ kind, period, occurrences }) =>
  dotted(capital(period ?? kind), count(occurrences.length, "occurrence"));

/** A bar for each occurrence, the latest first. That of the event `current` is marked. */
export function occurrenceBars(oldestFirst, current) {
  const occurrences = oldestFirst.toReversed();
  const bars = barList(
    occurrences.map((one) => ({
      label: spanOf(one),
      value: one.items,
      href: eventAddress(one.events[0]),
    })),
  );
  const at = occurrences.findIndex((one) => one.events.includes(current));
  bars.children[at]?.setAttribute("aria-current", "true");
  return bars;
}

/** The latest occurrences, and that of the event itself however old it is. */
function seriesPanel(series, event) {
  const { length } = series.occurrences;
  const shown = series.occurrences.filter(
    (one, at) => at >= length - LATEST || one.events.includes(event.id),
  );
  const href = seriesAddress(series.id);
  return section(
    "Series",
    h(
      "p.series-link",
      {},
      h("a", { href, dir: "auto" }, series.name),
      h("span.muted", {}, rhythmOf(series)),
    ),
    occurrenceBars(shown, event.id),
    shown.length < length &&
      h("p.series-link", {}, h("a", { href }, `All ${count(length, "occurrence")}`)),
  );
}

/** They appear when their answer comes, so that the page does not wait for them. */
export function seriesPanels(base, event) {
  const element = h("div.panels.graph");
  get(`${base}/series`).then(
    ({ series }) => element.append(...series.map((one) => seriesPanel(one, event))),
    (error) => element.append(h("p.muted", { role: "alert" }, error.message)),
  );
  return element;
}
