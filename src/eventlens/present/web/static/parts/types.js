// Event types: the badge of one event, and the row that counts and filters them.

import { newestOnly } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { capital, hueOf, number } from "../core/format.js";
import { query, setQuery } from "../core/router.js";
import { failure } from "./states.js";

export const TYPES = new Map([
  ["concert", { label: "Concert", hue: 310 }],
  ["conference", { label: "Conference", hue: 250 }],
  ["exhibition", { label: "Exhibition", hue: 75 }],
  ["fashion", { label: "Fashion", hue: 355 }],
  ["protest", { label: "Protest", hue: 30 }],
  ["sports", { label: "Sports", hue: 145 }],
  ["theater_dance", { label: "Theatre and dance", hue: 195 }],
  ["birthday", { label: "Birthday", hue: 50 }],
  ["wedding", { label: "Wedding", hue: 335 }],
  ["graduation", { label: "Graduation", hue: 280 }],
  ["holiday", { label: "Holiday", hue: 220 }],
  ["other", { label: "Other event", hue: 110 }],
  ["non_event", { label: "Not an event" }],
  ["unknown", { label: "Unknown type" }],
]);

const lookOf = (type) => TYPES.get(type) ?? { label: capital(type), hue: hueOf(type) };
export const typeLabel = (type) => lookOf(type).label;

function marked(type) {
  const { label, hue } = lookOf(type);
  const colour = hue != null && `oklch(0.66 0.17 ${hue})`;
  return [h("i.type-dot", { "--dot": colour }), h("span", { dir: "auto" }, label)];
}

export const typeBadge = (type) => type !== "unknown" && h("span.type-badge", {}, marked(type));

/** Any story that is no trip is a topic, which would be an odd word for a festival. */
export const kindBadge = ({ kind }) =>
  kind && h("span.type-badge.kind", {}, kind === "trip" ? "Trip" : "Story");

const chosen = () => query().type ?? [];
export const withoutType = (type) => ({ type: chosen().filter((other) => other !== type) });
const toggle = (type) => setQuery(chosen().includes(type) ? withoutType(type) : { type });

export function typeFilter() {
  const element = h("div.chips.types", { role: "group", "aria-label": "Types" });
  const get = newestOnly();
  let asked;

  function press() {
    for (const chip of element.querySelectorAll(".chip")) {
      chip.ariaPressed = String(chip.classList.toggle("on", chosen().includes(chip.value)));
    }
  }

  function show({ types }) {
    const chip = ({ label: type, count }) =>
      h(
        "button.chip",
        { value: type, onclick: () => toggle(type) },
        marked(type),
        h("small", {}, number(count)),
      );
    const known = types.filter(({ label }) => label !== "unknown");
    const rest = known.length ? types.filter((type) => !known.includes(type)) : [];
    fill(element, [...known, ...rest].map(chip));
    press();
  }

  /** Choosing a type changes no count, so its chip stays in place and keeps the focus. */
  function update({ type, ...others }) {
    if (asked === JSON.stringify(others)) return press();
    asked = JSON.stringify(others);
    reload();
  }

  function reload() {
    // The list of events says what went wrong.
    const fail = (error) => fill(element, Object.assign(failure(error, reload), { hidden: true }));
    get("/types", JSON.parse(asked)).then(show, fail);
  }
  return { element, update, reload };
}
