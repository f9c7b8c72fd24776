// What lies under a map's markers: land and towns from our own server, and streets on request.

import * as L from "../leaflet/leaflet-src.esm.js";
import { newestOnly } from "../core/api.js";
import { clamp, h } from "../core/dom.js";
import { streets } from "./streets.js";

const LETTER_WIDTH = 6.4;

/** West, south, east and north, as the API takes them. */
export const bboxOf = (bounds) =>
  [bounds.getWest(), bounds.getSouth(), bounds.getEast(), bounds.getNorth()]
    .map((degrees) => Number(clamp(degrees, -180, 180).toFixed(6)))
    .join();

/** An element that stays at a place. Leaflet gets no string, which it would read as markup. */
export const pin = (place, html, options) =>
  L.marker(place, {
    icon: L.divIcon({ html, className: "", iconSize: [0, 0] }),
    keyboard: false,
    ...options,
  });

/** The parts of a map that its edges, buttons and scale take, as boxes around their centres. */
const controls = ({ x: width, y: height }) => [
  { x: width / 2, y: 0, width, height: 4 },
  { x: width / 2, y: height, width, height: 4 },
  { x: 0, y: height, width: 170, height: 50 },
  { x: 0, y: 0, width: 280, height: 84 },
  { x: width, y: 0, width: 100, height: 250 },
];

export function basemap(view) {
  const get = newestOnly();
  // Below the street map, so that it shows wherever a tile does not come.
  const pane = "ground";
  view.createPane(pane).ariaHidden = "true";
  const below = { pane, interactive: false };
  const land = L.polygon([], { ...below, className: "land", fillRule: "nonzero" }).addTo(view);
  // Inland there is no coast in view, and the grid is what shows that the map moves.
  L.gridLayer({ pane, className: "grid", minZoom: -1 }).addTo(view);
  const names = L.layerGroup().addTo(view);
  const tiles = streets(view);
  let towns = [];

  async function load() {
    // The markers are still of use when this fails, and the next move asks again.
    const answer = await get("/basemap", { bbox: bboxOf(view.getBounds()) }).catch(() => null);
    if (!answer) return;
    land.setLatLngs(answer.land.map((ring) => L.GeoJSON.coordsToLatLngs(ring)));
    towns = answer.towns.toSorted((a, b) => b.population - a.population);
    tiles.offer(answer.tiles);
  }

  /** Larger towns go first, and each takes the first side that markers and other names leave free. */
  function draw(markers) {
    const taken = markers.map(({ at, size }) => ({ ...at, width: size, height: size }));
    taken.push(...controls(view.getSize()));
    const isFree = (box) =>
      taken.every(
        (other) =>
          Math.abs(other.x - box.x) * 2 > other.width + box.width ||
          Math.abs(other.y - box.y) * 2 > other.height + box.height,
      );
    names.clearLayers();
    for (const { name, lon, lat } of towns) {
      const { x, y } = view.latLngToContainerPoint([lat, lon]);
      const width = name.length * LETTER_WIDTH;
      const box = [0, 26, -26]
        .map((shift) => ({ x, y: y + shift, width, height: 12 }))
        .find(isFree);
      if (!box || x < width / 2 || x + width / 2 > view.getSize().x) continue;
      taken.push({ ...box, width: width + 30, height: 48 });
      pin(view.containerPointToLatLng([x, box.y]), h("span.town", {}, name), below).addTo(names);
    }
  }

  const credit = h(
    "small.credit",
    {},
    "GeoNames · © ",
    h("a", { href: "https://www.openstreetmap.org/copyright" }, "OpenStreetMap"),
    " contributors",
  );
  return { element: h("div.foot", {}, tiles.element, credit), load, draw };
}
