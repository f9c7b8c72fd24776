// The collection over time. Choosing a range zooms in on it, and filters the events by it.

import { h } from "../core/dom.js";
import { DAY, count, dotted, period, toTime } from "../core/format.js";
import { iconButton } from "../core/icons.js";
import { setQuery } from "../core/router.js";
import { brush, rangeOf } from "./brush.js";
import { nounOf } from "./filters.js";
import { region } from "./states.js";

const FEW = 3;
const MINUTE = 60_000;
const SHORTEST = 10 * MINUTE;
const [EARLIEST, LATEST] = ["0001-01-01", "9999-01-01"].map(toTime);

export function timeline() {
  let start, end, noun, measure;

  function move(scale, shift) {
    const length = Math.max(SHORTEST, (end - start) * scale);
    const from = (start + end - length) / 2 + shift * length;
    const unit = length >= 7 * DAY ? DAY : MINUTE;
    const [first, last] = [from, from + length].map((time) => Math.round(time / unit) * unit);
    if (first > EARLIEST && last < LATEST) setQuery(rangeOf(first, last));
  }

  const chart = brush({
    height: (bin) => bin[measure],
    describe: (bin) => dotted(count(bin.events, noun), count(bin.items, "item")),
    onRange: setQuery,
    zooms: true,
  });
  const caption = h("span.muted");
  const panel = h(
    "section.panel.timeline",
    { "aria-label": "Timeline" },
    h(
      "header",
      {},
      h("h2", {}, "Timeline"),
      caption,
      h(
        "div.tools",
        {},
        iconButton("left", "Earlier", () => move(1, -0.5)),
        iconButton("right", "Later", () => move(1, 0.5)),
        iconButton("minus", "Longer period", () => move(2, 0)),
        iconButton("plus", "Shorter period", () => move(0.5, 0)),
        iconButton("fit", "All time", () => setQuery({ from: null, to: null })),
      ),
    ),
    chart.element,
  );

  const { element, load, reload } = region(({ bins }, filters) => {
    noun = nounOf(filters);
    if (!bins.length) return null;
    [start, end] = [toTime(bins[0].start), toTime(bins.at(-1).end)];
    caption.textContent = period(start, end);
    // Bars of an event or two would all be about as tall.
    measure = bins.some((bin) => bin.events > FEW) ? "events" : "items";
    chart.draw(bins);
    return panel;
  });
  element.classList.add("strip");
  return {
    element,
    reload,
    update: (filters) => load("/timeline", { ...filters, bins: innerWidth < 700 ? 40 : 84 }),
  };
}
