// Bars over time with a range to choose: by dragging, by clicking a bar, or by its two handles.

import { clamp, fill, h } from "../core/dom.js";
import { period, toEnd, toIso, toTime, when } from "../core/format.js";
import { ticks } from "./ticks.js";

/** `onRange` gets `{from, to}`, with nulls when everything is chosen. */
export function brush({ height, describe, onRange }) {
  let bins = [];
  let edges = [];
  let anchor = null;

  const handle = (label) =>
    h("input", { type: "range", min: "0", "aria-label": label, oninput: nudge, onchange: commit });
  const [low, high] = [handle("Start of range"), handle("End of range")];
  const bars = h("div.bars", {
    onpointerdown(press) {
      bars.setPointerCapture(press.pointerId);
      anchor = binAt(press);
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
  const element = h("div.brush", {}, bars, tip, low, high, axis);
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

  function commit() {
    const [first, last] = [low.valueAsNumber, high.valueAsNumber];
    if (first === 0 && last === bins.length) onRange({ from: null, to: null });
    else onRange({ from: toIso(edges[first]), to: toIso(edges[last]) });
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
    fill(
      axis,
      ticks(start, end, Math.max(3, element.clientWidth / 80)).map(({ time, label }) =>
        h("span", { "--at": (time - start) / (end - start) }, label),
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
