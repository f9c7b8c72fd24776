// The collection over time. Choosing a range zooms in on it, and filters the events by it.

import { h } from "../core/dom.js";
import { count, dotted, period, toIso, toTime } from "../core/format.js";
import { iconButton } from "../core/icons.js";
import { setQuery } from "../core/router.js";
import { brush } from "./brush.js";
import { nounOf } from "./filters.js";
import { region } from "./states.js";

const SHORTEST = 600_000;
const [EARLIEST, LATEST] = ["0001-01-01", "9999-01-01"].map(toTime);

export function timeline() {
  let start, end, noun;

  function move(scale, shift) {
    const length = Math.max(SHORTEST, (end - start) * scale);
    const from = (start + end - length) / 2 + shift * length;
    if (from > EARLIEST && from + length < LATEST)
      setQuery({ from: toIso(from), to: toIso(from + length) });
  }

  const chart = brush({
    height: (bin) => bin.events,
    describe: (bin) => dotted(count(bin.events, noun), count(bin.items, "item")),
    onRange: (range) => range.from && setQuery(range),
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
