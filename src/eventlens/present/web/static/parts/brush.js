// Bars over time with a range to choose: by dragging, by clicking a bar, or by its two handles.

import { clamp, fill, h } from "../core/dom.js";
import { DAY, period, toEnd, toIso, toTime, when } from "../core/format.js";
import { ticks } from "./ticks.js";

const EARLIER = ["ArrowLeft", "ArrowDown", "PageDown"];
const LATER = ["ArrowRight", "ArrowUp", "PageUp"];

/** Whole days go by their dates, since the midnight at their end has the next day's. */
export const rangeOf = (start, end) => ({
  from: start % DAY ? toIso(start) : toIso(start).slice(0, 10),
  to: end % DAY ? toIso(end) : toIso(end - DAY).slice(0, 10),
});

/**
 * `onRange` gets `{from, to}`, with nulls when everything is chosen, and the router's options.
 * A brush that `zooms` is drawn anew for each range, so its handles also move outwards past the ends.
 */
export function brush({ height, describe, onRange, zooms }) {
  let bins = [];
  let edges = [];
  let anchor = null;
  let presses = 0; // The changes that keys have made since a handle took the focus.
  let byKey = false;

  const handle = (label) =>
    h("input", {
      type: "range",
      min: "0",
      "aria-label": label,
      oninput: nudge,
      onchange: commit,
      onkeydown: press,
      onblur: () => (presses = 0),
    });
  const [low, high] = [handle("Start of range"), handle("End of range")];
  const bars = h("div.bars", {
    onpointerdown(down) {
      bars.setPointerCapture(down.pointerId);
      anchor = binAt(down);
      choose(anchor, anchor + 1);
    },
    onpointermove(move) {
      const bin = binAt(move);
      if (anchor !== null) choose(Math.min(anchor, bin), Math.max(anchor, bin) + 1);
      else if (bins[bin])
        tip.textContent = `${period(edges[bin], edges[bin + 1])}: ${describe(bins[bin])}`;
    },
    onpointerup() {
      if (anchor !== null) commit();
      anchor = null;
    },
    onpointercancel() {
      anchor = null;
      select(selected);
    },
  });
  const tip = h("div.tip", { "aria-hidden": "true" });
  const axis = h("div.axis", { "aria-hidden": "true" });
  const element = h("div.brush", { onpointerdown: () => (byKey = false) }, bars, tip, low, high, axis);
  let selected = {};

  function binAt(pointer) {
    const { left, width } = bars.getBoundingClientRect();
    return clamp(Math.floor(((pointer.clientX - left) / width) * bins.length), 0, bins.length - 1);
  }

  function choose(first, last) {
    for (const [input, edge] of [
      [low, first],
      [high, last],
    ]) {
      input.value = edge;
      input.ariaValueText = when(toIso(edges[edge]));
    }
    [...bars.children].forEach((bar, index) =>
      bar.classList.toggle("out", index < first || index >= last),
    );
  }

  function nudge({ target }) {
    const [first, last] = [low.valueAsNumber, high.valueAsNumber];
    if (target === low) choose(Math.min(first, last - 1), last);
    else choose(first, Math.max(last, first + 1));
  }

  function press(stroke) {
    byKey = true;
    if (!zooms || stroke.altKey || stroke.metaKey) return;
    const { target, key } = stroke;
    const step = Math.max(...bins.map((bin) => toTime(bin.end) - toTime(bin.start)));
    const edge = target.valueAsNumber;
    if (edge === 0 && EARLIER.includes(key)) edges[edge] -= step;
    else if (edge === bins.length && LATER.includes(key)) edges[edge] += step;
    else return;
    stroke.preventDefault();
    commit();
  }

  /** A run of key presses is one step for Back. */
  function commit() {
    const [first, last] = [low.valueAsNumber, high.valueAsNumber];
    presses = byKey ? presses + 1 : 0;
    const options = { replace: presses > 1 };
    if (first === 0 && last === bins.length && !zooms) onRange({ from: null, to: null }, options);
    else onRange(rangeOf(edges[first], edges[last]), options);
  }

  function select(range) {
    selected = range;
    const nearest = (time) => {
      const gaps = edges.map((edge) => Math.abs(edge - time));
      return Math.max(0, gaps.indexOf(Math.min(...gaps)));
    };
    choose(
      range.from ? nearest(toTime(range.from)) : 0,
      range.to ? nearest(toEnd(range.to)) : bins.length,
    );
  }

  function label() {
    if (!bins.length) return;
    const [start, end] = [edges[0], edges.at(-1)];
    // The first and the last bar may stand for less time than the others.
    const along = (time) => {
      const bin = Math.min(bins.length - 1, edges.findLastIndex((edge) => edge <= time));
      return (bin + (time - edges[bin]) / (edges[bin + 1] - edges[bin])) / bins.length;
    };
    fill(
      axis,
      ticks(start, end, Math.max(3, element.clientWidth / 80)).map(({ time, label }) =>
        h("span", { "--at": along(time) }, label),
      ),
    );
  }
  new ResizeObserver(label).observe(element);

  function draw(given) {
    bins = given;
    edges = [...bins.map((bin) => toTime(bin.start)), toTime(bins.at(-1).end)];
    low.max = high.max = bins.length;
    const tallest = Math.max(...bins.map(height));
    fill(
      bars,
      bins.map((bin) =>
        h(height(bin) ? "i" : "i.none", { "--size": height(bin) / (tallest || 1) }),
      ),
    );
    select({});
    label();
  }
  return { element, draw, select };
}
