// The series that hold an event.

import { get } from "../core/api.js";
import { h, section } from "../core/dom.js";
import { DAY, capital, count, dotted, period, toTime } from "../core/format.js";
import { eventAddress } from "../core/router.js";
import { barList } from "./bars.js";

export const seriesAddress = (id) => `/series/${encodeURIComponent(id)}`;
export const spanOf = ({ start, end }) => period(toTime(start), toTime(end) + DAY);
export const rhythmOf = ({ kind, period, occurrences }) =>
  dotted(capital(period ?? kind), count(occurrences.length, "occurrence"));

/** A bar for each occurrence. That of the event `current` is marked. */
export function occurrenceBars({ occurrences }, current) {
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

const seriesPanel = (series, event) =>
  section(
    "Series",
    h(
      "p.series-link",
      {},
      h("a", { href: seriesAddress(series.id), dir: "auto" }, series.name),
      h("span.muted", {}, rhythmOf(series)),
    ),
    occurrenceBars(series, event.id),
  );

/** They appear when their answer comes, so that the page does not wait for them. */
export function seriesPanels(base, event) {
  const element = h("div.panels.graph");
  get(`${base}/series`).then(
    ({ series }) => element.append(...series.map((one) => seriesPanel(one, event))),
    (error) => element.append(h("p.muted", { role: "alert" }, error.message)),
  );
  return element;
}
