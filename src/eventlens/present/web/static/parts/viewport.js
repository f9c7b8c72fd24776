// The part of the Web Mercator world that a map shows. World coordinates run from 0 to 1.

import { clamp } from "../core/dom.js";

const RADIANS = Math.PI / 180;
const EQUATOR_METRES = 40_075_017;
export const TILE = 256;
const CLOSEST = TILE * 2 ** 17;

export const project = (lon, lat) => [
  lon / 360 + 0.5,
  0.5 - Math.asinh(Math.tan(clamp(lat, -85.05, 85.05) * RADIANS)) / (2 * Math.PI),
];
const latitude = (y) => Math.atan(Math.sinh((0.5 - y) * 2 * Math.PI)) / RADIANS;

export class Viewport {
  x = 0.5;
  y = 0.4;
  scale = TILE; // The width of the world in pixels.
  width = 0;
  height = 0;

  toScreen([x, y]) {
    return [
      (x - this.x) * this.scale + this.width / 2,
      (y - this.y) * this.scale + this.height / 2,
    ];
  }

  shows([left, top]) {
    return left >= 0 && top >= 0 && left <= this.width && top <= this.height;
  }

  pan(right, down) {
    const within = (centre, pixels) => {
      const half = Math.min(0.5, pixels / this.scale / 2);
      return clamp(centre, half, 1 - half);
    };
    this.x = within(this.x + right / this.scale, this.width);
    this.y = within(this.y + down / this.scale, this.height);
  }

  /** Keeps the given pixel in place. */
  zoom(factor, [left, top] = [this.width / 2, this.height / 2]) {
    const scale = clamp(this.scale * factor, this.width, CLOSEST);
    const growth = scale / this.scale - 1;
    this.scale = scale;
    this.pan((left - this.width / 2) * growth, (top - this.height / 2) * growth);
  }

  fit(places, closestZoom) {
    const [xs, ys] = [0, 1].map((axis) => places.map((place) => place[axis]));
    const [left, right, top, bottom] = [xs, ys].flatMap((all) => [
      Math.min(...all),
      Math.max(...all),
    ]);
    const snug = 0.78 * Math.min(this.width / (right - left), this.height / (bottom - top));
    this.scale = clamp(snug, this.width, TILE * 2 ** closestZoom);
    [this.x, this.y] = [(left + right) / 2, (top + bottom) / 2];
    this.pan(0, 0);
  }

  /** West, south, east and north, as the API takes them. */
  get bbox() {
    const [across, down] = [this.width, this.height].map((pixels) => pixels / this.scale / 2);
    const longitude = (x) => clamp((x - 0.5) * 360, -180, 180);
    return [
      longitude(this.x - across),
      latitude(this.y + down),
      longitude(this.x + across),
      latitude(this.y - down),
    ]
      .map((degrees) => Number(degrees.toFixed(5)))
      .join();
  }

  get metresPerPixel() {
    return (EQUATOR_METRES * Math.cos(latitude(this.y) * RADIANS)) / this.scale;
  }
}
