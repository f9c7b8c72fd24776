// The filters of the list of events: a panel to set them, and a chip to remove each.

import { fill, h } from "../core/dom.js";
import { capital, when } from "../core/format.js";
import { icon } from "../core/icons.js";
import { setQuery } from "../core/router.js";
import { typeFilter, typeLabel, withoutType } from "./types.js";

const DEFAULT_KM = 25;
const NO = /^(false|f|0|no|n|off)$/i;

const bound = (iso) =>
  /^\d{4}-\d\d-\d\d(T[\d:]+)?$/.test(iso) && Date.parse(iso)
    ? when(iso, iso.includes("T") || "day")
    : iso;

/** LAT,LON[,KM] or TOWN[,COUNTRY][,KM], as the server reads it. */
function circle(text) {
  const parts = text.trim().replace(/\s*km$/i, "").split(/\s*,\s*|(?<=\d)\s+(?=[-\d])/);
  const isPoint = !parts.some(isNaN);
  const hasRadius = parts.length > (isPoint ? 2 : 1) && !isNaN(parts.at(-1));
  const km = hasRadius ? parts.pop() : DEFAULT_KM;
  return `Within ${km} km of ${parts.join(", ")}`;
}

const CHIPS = {
  q: (text) => `“${text}”`,
  from: (iso) => `From ${bound(iso)}`,
  to: (iso) => `To ${bound(iso)}`,
  near: circle,
  bbox: () => "Map area",
  min_items: (least) => `${least}+ items`,
  min_users: (least) => `${least}+ people`,
  min_events: (least) => `${least}+ events`,
  kind: capital,
  reach: capital,
  audience: capital,
  type: typeLabel,
  all: () => "Small events too",
};
const SORTS = {
  "": "Best first",
  newest: "Newest first",
  start: "Oldest first",
  items: "Most items",
  users: "Most people",
};

export const filtersOf = (query) =>
  Object.fromEntries(
    Object.keys(CHIPS)
      .filter((name) => query[name]?.length && !(name === "all" && NO.test(query.all)))
      .map((name) => [name, query[name]]),
  );

/** The list is of stories, in which no event is repeated, unless `level` asks for events. */
export const levelOf = ({ level }) => (level === "events" ? level : "stories");
export const nounOf = (query) => (levelOf(query) === "events" ? "event" : "story");

export const removable = (text, changes) =>
  h(
    "button.chip.on",
    { onclick: () => setQuery(changes), "aria-label": `Remove filter: ${text}` },
    h("span", { dir: "auto" }, text),
    icon("close"),
  );

const select = (name, options, attributes) =>
  h(
    "select",
    { name, ...attributes },
    Object.entries(options).map(([value, text]) => Object.assign(h("option", {}, text), { value })),
  );
const field = (label, control) => h("label", {}, h("span", {}, label), control);

function onchange({ target }) {
  if (!target.validity.valid) return;
  setQuery({
    [target.name]: target.type === "checkbox" ? (target.checked ? "true" : null) : target.value,
  });
}

export function filterBar(heading) {
  const date = (name) => h("input", { type: "date", name, min: "1000-01-01", max: "9999-01-01" });
  const least = (name) => h("input", { type: "number", name, min: "1", placeholder: "Any" });
  const ofStories = [
    field("Fewest events", least("min_events")),
    field("Kind", select("kind", { "": "Any", trip: "Trip", topic: "Topic" })),
  ];
  const levels = [
    ["Stories", { level: null }],
    ["Events", { level: "events", min_events: null, kind: null }],
  ].map(([text, changes]) => h("button", { onclick: () => setQuery(changes) }, text));
  const panel = h(
    "div.panel.filters",
    { id: "filters", hidden: true },
    field("From", date("from")),
    field("To", date("to")),
    field("Fewest items", least("min_items")),
    field("Fewest people", least("min_users")),
    ofStories,
    field("Audience", select("audience", { "": "Any", personal: "Personal", social: "Social" })),
    field(
      "Reach",
      select("reach", { "": "Any", local: "Local", regional: "Regional", global: "Global" }),
    ),
    h("label.check", {}, h("input", { type: "checkbox", name: "all" }), "Small events too"),
  );
  const toggle = h(
    "button.button",
    {
      "aria-controls": panel.id,
      "aria-expanded": "false",
      onclick: () => {
        panel.hidden = !panel.hidden;
        toggle.ariaExpanded = String(!panel.hidden);
      },
    },
    icon("filter"),
    "Filters",
  );
  const [chips, types] = [h("div.chips"), typeFilter()];
  const element = h(
    "div.filter-bar",
    { onchange },
    h(
      "header",
      {},
      heading,
      h("div.switch", { role: "group", "aria-label": "List" }, levels),
      h("div.tools", {}, toggle, select("sort", SORTS, { "aria-label": "Sort" })),
    ),
    panel,
    types.element,
    chips,
  );

  function update(query) {
    const filters = filtersOf(query);
    for (const control of element.querySelectorAll("[name]")) {
      const value = ({ ...filters, sort: query.sort }[control.name] ?? "").split("T")[0];
      if (control.type === "checkbox") control.checked = Boolean(value);
      else if (control.value !== value) control.value = value;
    }
    const level = levelOf(query);
    for (const each of ofStories) each.hidden = level === "events";
    for (const each of levels) each.ariaPressed = String(each.textContent.toLowerCase() === level);
    types.update({ ...filters, level });
    fill(
      chips,
      Object.entries(filters).map(([name, value]) =>
        name === "type"
          ? value.map((type) => removable(typeLabel(type), withoutType(type)))
          : removable(CHIPS[name](value), { [name]: null }),
      ),
    );
  }
  return { element, update, reload: types.reload };
}
