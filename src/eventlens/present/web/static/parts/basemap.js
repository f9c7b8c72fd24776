// What lies under a map's markers: land and towns, or tiles when the server offers them.

import { newestOnly } from "../core/api.js";
import { clamp, fill, h, svg } from "../core/dom.js";
import { project, TILE } from "./viewport.js";

const LETTER_WIDTH = 6.4;

/** The parts of a map that its edges, buttons and scale take, as boxes around their centres. */
const controls = ({ width, height }) => [
  { x: width / 2, y: 0, width, height: 4 },
  { x: width / 2, y: height, width, height: 44 },
  { x: 0, y: 0, width: 280, height: 84 },
  { x: width, y: 0, width: 100, height: 250 },
];

export function basemap(view) {
  const get = newestOnly();
  const [land, grid, tiles, names] = [svg("path.land"), svg("path.grid"), svg("g"), svg("g.towns")];
  const element = svg("svg", { "aria-hidden": "true" }, land, grid, names, tiles);
  const credit = h("small.credit");
  let [rings, towns, template] = [[], [], null];
  let images = new Map();

  async function load() {
    // The markers are still of use when this fails, and the next move asks again.
    const answer = await get("/basemap", { bbox: view.bbox }).catch(() => null);
    if (!answer) return;
    rings = answer.land.map((ring) => ring.map(([lon, lat]) => project(lon, lat)));
    towns = answer.towns.toSorted((a, b) => b.population - a.population);
    template = answer.tiles;
    credit.textContent = `GeoNames · © OpenStreetMap${template ? ` · ${template.split("/")[2]}` : ""}`;
  }

  /** The tiles in view: `[zoom, column, row]` and where each lies. */
  function squares() {
    const zoom = clamp(Math.round(Math.log2(view.scale / TILE)), 0, 19);
    const size = view.scale / 2 ** zoom;
    const [left, top] = view.toScreen([0, 0]);
    const range = (origin, pixels) => {
      const first = Math.max(0, Math.floor(-origin / size));
      const last = Math.min(2 ** zoom, Math.ceil((pixels - origin) / size));
      return Array.from({ length: last - first }, (_, index) => first + index);
    };
    return range(left, view.width).flatMap((x) =>
      range(top, view.height).map((y) => ({
        z: zoom,
        x,
        y,
        size,
        at: [left + x * size, top + y * size],
      })),
    );
  }

  function drawTiles() {
    images = new Map(
      squares().map((square) => {
        const href = template.replace(/\{([zxy])\}/g, (_, name) => square[name]);
        const image =
          images.get(href) ??
          svg("image", { href, onerror: () => image.setAttribute("opacity", 0) });
        const box = {
          x: square.at[0],
          y: square.at[1],
          width: square.size + 0.5,
          height: square.size + 0.5,
        };
        for (const [name, value] of Object.entries(box)) image.setAttribute(name, value);
        return [href, image];
      }),
    );
    fill(tiles, [...images.values()]);
  }

  /** Larger towns go first, and each takes the first side that markers and other names leave free. */
  function drawTowns(markers) {
    const taken = markers.map(({ at: [x, y], size }) => ({ x, y, width: size, height: size }));
    taken.push(...controls(view));
    const isFree = (box) =>
      taken.every(
        (other) =>
          Math.abs(other.x - box.x) * 2 > other.width + box.width ||
          Math.abs(other.y - box.y) * 2 > other.height + box.height,
      );
    fill(
      names,
      towns.map(({ name, lon, lat }) => {
        const [x, y] = view.toScreen(project(lon, lat));
        const width = name.length * LETTER_WIDTH;
        const box = [0, 26, -26]
          .map((shift) => ({ x, y: y + shift, width, height: 12 }))
          .find(isFree);
        if (!box || !view.shows([x - width / 2, y]) || !view.shows([x + width / 2, y])) return null;
        taken.push({ ...box, width: width + 30, height: 48 });
        return svg("text", { x, y: box.y + 4 }, name);
      }),
    );
  }

  function draw(markers) {
    const outline = (ring) =>
      `M${ring.map((place) => view.toScreen(place).map((pixel) => pixel.toFixed(1))).join("L")}Z`;
    land.setAttribute("d", rings.map(outline).join(""));
    // Inland there is no coast in view, and the grid is what shows that the map moves.
    grid.setAttribute(
      "d",
      squares()
        .map(({ at, size }) => `M${at}v${size}h${size}`)
        .join(""),
    );
    drawTowns(markers);
    if (template) drawTiles();
  }
  return { element, credit, load, draw };
}
