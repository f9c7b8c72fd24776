// The map of the events that match the filters. Its view can itself become a filter.

import * as L from "../leaflet/leaflet-src.esm.js";
import { address, get, newestOnly } from "../core/api.js";
import { h } from "../core/dom.js";
import { number } from "../core/format.js";
import { eventAddress, query, setQuery } from "../core/router.js";
import { bboxOf } from "./basemap.js";
import { levelOf, nounOf } from "./filters.js";
import { map } from "./map.js";
import { region } from "./states.js";

const GRID = 38; // The cells across a view, each of which is one point.
const LINKS = 50;
const WORLD = [
  [-90, -180],
  [90, -180],
  [90, 180],
  [-90, 180],
];

export function atlas() {
  const getFiner = newestOnly();
  let filters = {};
  let framed; // What was looked for when the map last chose its view.

  const show = ({ points }) =>
    chart.show(
      points.map((point) => ({ ...point, weight: point.events, href: eventAddress(point.id) })),
      nounOf(filters),
    );

  /** A closer view gets finer points. When that fails, the coarser ones stay. */
  function refine() {
    const [asked, bbox] = [filters, narrowed(chart.view.getBounds(), filters)];
    const draw = (answer) => asked === filters && show(answer);
    if (bbox) getFiner("/map", { ...filters, bbox }).then(draw, () => {});
  }

  async function linksOf(points) {
    const seen = chart.view.getBounds();
    const [up, across] = [seen.getNorth() - seen.getSouth(), seen.getEast() - seen.getWest()];
    const cells = points.flatMap(({ lat, lon }) =>
      [-1, 1].map((side) => [lat + (side * up) / GRID, lon + (side * across) / GRID]),
    );
    const cover = L.latLngBounds(cells);
    const [level, bbox] = [levelOf(filters), narrowed(cover, filters) ?? bboxOf(cover)];
    const found = await get(`/${level}`, { ...filters, bbox, limit: LINKS }).catch(() => null);
    const links = found?.[level].map(({ id, name }) => ({ href: eventAddress(id), name })) ?? [];
    const name = found ? `List all ${number(found.total)}` : "List them";
    const hasAll = links.length === found?.total;
    return hasAll ? links : [...links, { href: address("/", { ...query(), bbox }), name }];
  }

  const chart = map({ closestZoom: 13, onMove: refine, linksOf });
  const outline = L.layerGroup().addTo(chart.view);
  const here = () => setQuery({ bbox: bboxOf(chart.view.getBounds()) });
  chart.element.append(h("button.button.here", { onclick: here }, "Search this area"));

  const { element, load, reload } = region((answer, { q, bbox, near }) => {
    if (!answer.points.length && !bbox) return null;
    show(answer);
    outline.clearLayers();
    for (const shape of shapesOf(bbox, near)) shape.addTo(outline);
    // Other filters keep the view.
    const sought = JSON.stringify([q, bbox, near]);
    const stay = sought === framed;
    framed = sought;
    chart.fit(bbox ? corners(bbox) : answer.points, { isArea: Boolean(bbox), stay });
    if (stay) refine();
    return chart.element;
  });
  element.classList.add("atlas");
  return { element, reload, update: (given) => load("/map", (filters = given)) };
}

const numbers = (text) => text.split(",").map(Number);

/** An area that crosses the date line runs on past 180°. */
function corners(bbox) {
  const [west, south, east, north] = numbers(bbox);
  return [
    { lon: west, lat: south },
    { lon: east < west ? east + 360 : east, lat: north },
  ];
}

/** The part of `bounds` that the filters let through, if that is one box. */
function narrowed(bounds, { bbox = "-180,-90,180,90" }) {
  const [[west, south, east, north], seen] = [bbox, bboxOf(bounds)].map(numbers);
  const low = [Math.max(west, seen[0]), Math.max(south, seen[1])];
  const high = [Math.min(east, seen[2]), Math.min(north, seen[3])];
  return low[0] <= high[0] && low[1] <= high[1] ? [...low, ...high].join() : null;
}

/** The filtered area, with a shade on all else, and a circle around a place given in degrees. */
function shapesOf(bbox, near = "") {
  const [shapes, look] = [[], { className: "area", interactive: false }];
  if (bbox) {
    const [west, south, east, north] = numbers(bbox);
    const ring = (left, right) => L.rectangle([[south, left], [north, right]]).getLatLngs()[0];
    const holes = west <= east ? [ring(west, east)] : [ring(west, 180), ring(-180, east)];
    shapes.push(L.polygon([WORLD, ...holes], look));
  }
  const [lat, lon, km] = numbers(near);
  if ([lat, lon, km].every(Number.isFinite))
    shapes.push(L.circle([lat, lon], { ...look, radius: km * 1000, fill: false }));
  return shapes;
}
