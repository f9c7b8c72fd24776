// A pan-and-zoom map of weighted points, which merge into one marker where they would overlap.

import { debounce, fill, h, svg } from "../core/dom.js";
import { count, short } from "../core/format.js";
import { iconButton } from "../core/icons.js";
import { basemap } from "./basemap.js";
import { steer } from "./gestures.js";
import { project, Viewport } from "./viewport.js";

const MARKER_GAP = 42;
const listed = (labels) => labels.slice(0, 3).join(", ") + (labels.length > 3 ? "…" : "");

/**
 * A point is `{lat, lon, weight}`. With `href` and `name` it is a link, and a `label` shows in place
 * of its weight. `joined` draws a line through the points, in their order.
 */
export function map({ closestZoom, onMove, joined }) {
  const view = new Viewport();
  const ground = basemap(view);
  const markers = h("div.markers");
  const ruler = h("div.ruler");
  const line = svg("polyline.route");
  let points = [];
  let noun; // What the weights count.
  let frame = []; // The places that "Fit" brings into view.
  let untouched = true;

  const zoom = (factor, centre) => {
    view.zoom(factor, centre);
    moved();
  };
  const element = h(
    "div.map",
    { tabindex: "0", role: "group", "aria-label": "Map. Arrow keys pan, plus and minus zoom." },
    ground.element,
    joined && svg("svg", { "aria-hidden": "true" }, line),
    h(
      "div.tools",
      {},
      iconButton("plus", "Zoom in", () => zoom(2)),
      iconButton("minus", "Zoom out", () => zoom(0.5)),
      iconButton("fit", "Fit the map", () => fit()),
    ),
    markers,
    ruler,
    ground.credit,
  );

  function clusters() {
    const found = [];
    for (const point of points.toSorted((a, b) => b.weight - a.weight)) {
      const at = (point.drawnAt = view.toScreen(point.place));
      if (!view.shows(at)) continue;
      const near = found.find(
        (other) => Math.hypot(other.at[0] - at[0], other.at[1] - at[1]) < MARKER_GAP,
      );
      if (near) near.weight += point.weight;
      else found.push({ ...point, at, labels: new Set() });
      const cluster = near ?? found.at(-1);
      point.drawnAt = cluster.at;
      if (point.label != null) cluster.labels.add(point.label);
    }
    return found.map((each) => ({
      ...each,
      size: each.weight > 1 ? Math.min(40, 19 + 5 * Math.log10(each.weight)) : 14,
    }));
  }

  function marker({ at, size, weight, href, name, labels }) {
    const look = {
      "--x": `${at[0]}px`,
      "--y": `${at[1]}px`,
      "--size": `${size}px`,
      tabindex: "-1",
    };
    const classes = labels.size ? "marker.labelled" : "marker";
    const text = labels.size ? listed([...labels]) : weight > 1 && short(weight);
    if (href && weight === 1)
      return h(`a.${classes}`, { ...look, href, title: name, "aria-label": name }, text);
    const onclick = () => {
      element.focus({ preventScroll: true });
      view.pan(at[0] - view.width / 2, at[1] - view.height / 2);
      zoom(3);
    };
    const title = count(weight, noun) + (name ? `, such as ${name}` : "");
    return h(`button.${classes}`, { ...look, title, onclick }, text);
  }

  function draw() {
    const shown = clusters();
    ground.draw(shown);
    if (joined) line.setAttribute("points", points.map(({ drawnAt }) => drawnAt).join(" "));
    fill(markers, shown.map(marker));
    const most = view.metresPerPixel * 90;
    const metres = [5, 2, 1]
      .map((digit) => digit * 10 ** Math.floor(Math.log10(most)))
      .find((each) => each <= most);
    ruler.style.width = `${metres / view.metresPerPixel}px`;
    ruler.textContent = metres < 1000 ? `${metres} m` : `${metres / 1000} km`;
  }

  const settle = debounce(() => {
    ground.load().then(draw);
    onMove?.(view.bbox);
  }, 150);

  function moved() {
    untouched = false;
    draw();
    settle();
  }

  function fit(places) {
    if (places) frame = places.map(({ lon, lat }) => project(lon, lat));
    if (view.width && frame.length) {
      view.fit(frame, closestZoom);
      moved();
    }
    untouched = true;
  }

  function show(given, counted) {
    noun = counted;
    points = given.map((point) => ({ ...point, place: project(point.lon, point.lat) }));
    if (view.width) draw();
  }

  steer(element, view, moved);
  new ResizeObserver(() => {
    if (!element.clientWidth) return;
    [view.width, view.height] = [element.clientWidth, element.clientHeight];
    if (untouched) fit();
    else moved();
  }).observe(element);
  return { element, view, show, fit };
}
