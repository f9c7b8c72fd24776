// An event's place in the graph: the series that hold it, and its sub-events.

import { get } from "../core/api.js";
import { h, section } from "../core/dom.js";
import { DAY, capital, count, dates, dotted, period, toIso, toTime } from "../core/format.js";
import { eventAddress, setQuery } from "../core/router.js";
import { barList } from "./bars.js";

const moment = dates({ weekday: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });

export const seriesAddress = (id) => `/series/${encodeURIComponent(id)}`;
export const spanOf = ({ start, end }) => period(toTime(start), toTime(end) + DAY);
export const rhythmOf = ({ kind, period, occurrences }) =>
  dotted(capital(period ?? kind), count(occurrences.length, kind === "trip" ? "day" : "occurrence"));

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
    series.kind === "trip" ? "Trip" : "Series",
    h(
      "p.series-link",
      {},
      h("a", { href: seriesAddress(series.id), dir: "auto" }, series.name),
      h("span.muted", {}, rhythmOf(series)),
    ),
    occurrenceBars(series, event.id),
  );

const subEventPanel = (parts) =>
  section(
    "Sub-events",
    barList(
      parts.map(({ start, end, items, name }) => ({
        label: dotted(moment.format(toTime(start)), name),
        value: items,
        onclick: () => {
          setQuery({ from: toIso(toTime(start)), to: toIso(toTime(end) + 1000) });
          scrollTo({ top: 0 });
        },
      })),
    ),
  );

/** Panels that appear when their answers come, so that the page does not wait for them. */
export function graphPanels(base, event) {
  const element = h("div.panels.graph");
  const failed = (error) => element.append(h("p.muted", { role: "alert" }, error.message));
  get(`${base}/series`).then(
    ({ series }) => element.prepend(...series.map((one) => seriesPanel(one, event))),
    failed,
  );
  if (event.days.length > 1) {
    get(`${base}/parts`).then(
      ({ sub_events }) => sub_events.length && element.append(subEventPanel(sub_events)),
      failed,
    );
  }
  return element;
}
