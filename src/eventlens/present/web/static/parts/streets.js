// The street map. Its tiles tell their server where one looks, so none is fetched until a click.

import * as L from "../leaflet/leaflet-src.esm.js";
import { h } from "../core/dom.js";

const OPENSTREETMAP = "https://tile.openstreetmap.org/{z}/{x}/{y}.png";
// The choice lasts as long as the browser's tab, and holds for one server.
const CHOSEN = "street map";

export function streets(view) {
  let layer, template;
  const note = h("small", { "aria-live": "polite" });
  const element = h("button.streets", { hidden: true, onclick }, h("b", {}, "Street map"), note);
  const host = () => template.split("/")[2];
  const isOn = () => sessionStorage.getItem(CHOSEN) === template;

  function onclick() {
    sessionStorage.setItem(CHOSEN, isOn() ? "" : template);
    update();
  }

  function update() {
    element.ariaPressed = String(isOn());
    if (isOn() && view.hasLayer(layer)) return;
    note.textContent = isOn() ? "" : `tells ${host()} where you look`;
    if (isOn()) layer.addTo(view);
    else layer.remove();
  }

  /** `given` is the server's `--tiles`, if it has one. */
  function offer(given) {
    template ??= given ?? OPENSTREETMAP;
    layer ??= L.tileLayer(template, { minZoom: -1, minNativeZoom: 0 })
      .on("tileload", () => isOn() && (note.textContent = ""))
      .on("tileerror", () => isOn() && (note.textContent = `${host()} does not answer`));
    element.hidden = false;
    update();
  }
  return { element, offer };
}
