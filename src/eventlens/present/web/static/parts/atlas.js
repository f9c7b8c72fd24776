// The map of the events that match the filters. Its view can itself become a filter.

import { newestOnly } from "../core/api.js";
import { h } from "../core/dom.js";
import { eventAddress, setQuery } from "../core/router.js";
import { nounOf } from "./filters.js";
import { map } from "./map.js";
import { region } from "./states.js";

export function atlas() {
  const get = newestOnly();
  let filters = {};

  const show = ({ points }) =>
    chart.show(
      points.map((point) => ({ ...point, weight: point.events, href: eventAddress(point.id) })),
      nounOf(filters),
    );
  // A closer view gets finer points. When that fails, the coarser ones stay.
  const onMove = (bbox) => get("/map", { ...filters, bbox }).then(show, () => {});
  const chart = map({ closestZoom: 13, onMove });
  chart.element.append(
    h(
      "button.button.here",
      { onclick: () => setQuery({ bbox: chart.view.bbox }) },
      "Search this area",
    ),
  );

  const { element, load, reload } = region((answer, { bbox }) => {
    if (!answer.points.length && !bbox) return null;
    show(answer);
    if (bbox !== chart.view.bbox) chart.fit(bbox ? corners(bbox) : answer.points);
    return chart.element;
  });
  element.classList.add("atlas");
  return { element, reload, update: (given) => load("/map", (filters = given)) };
}

function corners(bbox) {
  const [west, south, east, north] = bbox.split(",").map(Number);
  return [
    { lon: west, lat: south },
    { lon: east, lat: north },
  ];
}
