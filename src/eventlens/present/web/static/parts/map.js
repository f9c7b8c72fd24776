// A pan-and-zoom map of weighted points, which merge into one marker where they would overlap.

import * as L from "../leaflet/leaflet-src.esm.js";
import { debounce, fill, h } from "../core/dom.js";
import { count, dotted, short } from "../core/format.js";
import { iconButton } from "../core/icons.js";
import { basemap, pin } from "./basemap.js";

const MARKER_GAP = 42;
const CLOSEST = 18;
const WORLD = L.latLngBounds([-85, -180], [85, 180]);
const listed = (labels) => labels.slice(0, 3).join(", ") + (labels.length > 3 ? "…" : "");
const linkTo = ({ href, name }) => h("a", { href, dir: "auto" }, name);

/**
 * A point is `{lat, lon, weight}`. With `href` and `name` it is a link, and a `label` shows in place
 * of its weight. `joined` draws a line through the points, in their order. Where no zoom can part a
 * marker, it lists its links, or those that `linksOf(points)` gives.
 */
export function map({ closestZoom, onMove, joined, linksOf = (points) => points }) {
  const surface = h("div.surface", {
    role: "group",
    "aria-label": "Map. Arrow keys pan, plus and minus zoom.",
  });
  const view = L.map(surface, {
    center: [30, 0],
    zoom: 1,
    maxZoom: CLOSEST,
    maxBounds: WORLD,
    zoomSnap: 0,
    zoomControl: false,
    attributionControl: false,
    trackResize: false,
    // Leaflet drops any other move that is asked for during an animated zoom.
    zoomAnimation: false,
    fadeAnimation: false,
  });
  L.control.scale({ imperial: false, maxWidth: 70 }).addTo(view);
  const ground = basemap(view);
  const line = L.polyline([], { className: "route", interactive: false }).addTo(view);
  const markers = L.layerGroup().addTo(view);
  const spot = h("div.spot", { onkeydown: ({ key }) => key === "Escape" && closeSpot() });
  let points = [];
  let noun; // What the weights count.
  let frame; // What "Fit" brings into view.
  let untouched = true;

  const element = h(
    "div.map",
    {},
    surface,
    h(
      "div.tools",
      {},
      iconButton("plus", "Zoom in", () => view.zoomIn()),
      iconButton("minus", "Zoom out", () => view.zoomOut()),
      iconButton("fit", "Fit the map", refit),
    ),
    ground.element,
    spot,
  );

  function clusters() {
    const [found, seen] = [[], view.getBounds().pad(0.25)];
    for (const point of points.toSorted((a, b) => b.weight - a.weight)) {
      point.drawnAt = point.place;
      if (!seen.contains(point.place)) continue;
      const at = view.latLngToContainerPoint(point.place);
      const near = found.find((other) => other.at.distanceTo(at) < MARKER_GAP);
      if (near) near.weight += point.weight;
      else found.push({ ...point, at, members: [] });
      const cluster = near ?? found.at(-1);
      cluster.members.push(point);
      point.drawnAt = cluster.place;
    }
    return found.map((each) => ({
      ...each,
      size: each.weight > 1 ? Math.min(40, 19 + 5 * Math.log10(each.weight)) : 14,
    }));
  }

  function closeSpot() {
    fill(spot);
    surface.focus({ preventScroll: true });
  }

  async function open({ place, members, weight }) {
    closeSpot();
    if (view.getZoom() < CLOSEST) {
      // One point of several things hardly parts in a small step.
      return view.setView(place, view.getZoom() + (members.length > 1 ? 2 : 4));
    }
    const links = (await linksOf(members)).filter(({ href }) => href).map(linkTo);
    if (!links.length) return;
    const title = h("b", {}, `${count(weight, noun)} here`);
    const list = h("div", {}, links);
    fill(spot, h("header", {}, title, iconButton("close", "Close the list", closeSpot)), list);
    links[0].focus({ preventScroll: true });
  }

  function marker(cluster) {
    const { size, weight, href, name, members } = cluster;
    const labels = [...new Set(members.flatMap(({ label }) => label ?? []))];
    const look = { "--size": `${size}px`, tabindex: "-1" };
    const classes = labels.length ? "marker.labelled" : "marker";
    const text = labels.length ? listed(labels) : weight > 1 && short(weight);
    if (href && weight === 1)
      return h(`a.${classes}`, { ...look, href, title: name, "aria-label": dotted(text, name) }, text);
    const title = count(weight, noun) + (name ? `, such as ${name}` : "");
    return h(`button.${classes}`, { ...look, title, onclick: () => open(cluster) }, text);
  }

  function draw() {
    const shown = clusters();
    ground.draw(shown);
    if (joined) line.setLatLngs(points.map(({ drawnAt }) => drawnAt));
    markers.clearLayers();
    for (const cluster of shown) pin(cluster.place, marker(cluster)).addTo(markers);
  }

  const settle = debounce(() => {
    ground.load().then(draw);
    onMove?.();
  }, 150);

  function refit() {
    if (frame && view.getSize().x) {
      const margins = { padding: view.getSize().multiplyBy(0.12), maxZoom: closestZoom };
      view.fitBounds(frame.bounds, { animate: false, ...(frame.isArea ? {} : margins) });
    }
    untouched = true;
  }

  /** Frames places with a margin, or an area's corners with none. With `stay`, it only notes them. */
  function fit(places, { isArea, stay } = {}) {
    if (!places.length) return;
    frame = { bounds: L.latLngBounds(places.map(({ lat, lon }) => [lat, lon])), isArea };
    // A view that nobody chose still widens to what there is.
    const hides = untouched && !isArea && !view.getBounds().contains(frame.bounds);
    if (!stay || hides) refit();
  }

  function show(given, counted) {
    noun = counted;
    points = given.map((point) => ({ ...point, place: L.latLng(point.lat, point.lon) }));
    if (view.getSize().x) draw();
  }

  view.on("movestart", () => fill(spot));
  view.on("moveend", () => {
    untouched = false;
    draw();
    settle();
  });

  // Until the map is in use, the wheel and one finger scroll the page past it.
  const letScroll = (gesture) => {
    const isZoom = gesture.ctrlKey || gesture.touches?.length > 1;
    if (!isZoom && !element.matches(":focus-within")) gesture.stopPropagation();
  };
  for (const name of ["wheel", "touchstart"])
    element.addEventListener(name, letScroll, { capture: true, passive: true });
  // A drag that began on a marker ends on it, and is no click.
  const dropClick = (click) => {
    if (!click.detail || !view.dragging.moved()) return;
    click.preventDefault();
    click.stopPropagation();
  };
  surface.addEventListener("click", dropClick, { capture: true });

  new ResizeObserver(() => {
    if (!element.clientWidth) return;
    const wasUntouched = untouched;
    view.invalidateSize();
    view.options.minZoom = Math.log2(element.clientWidth / 256); // The world fills the width.
    if (wasUntouched) refit();
  }).observe(surface);
  return { element, view, show, fit };
}
