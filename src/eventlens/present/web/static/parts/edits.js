// The controls that correct an event, a story or their items. A read-only server shows none.

import { h } from "../core/dom.js";
import { isStory, titleOf } from "../core/format.js";
import { button, dialog, send, unlessReadOnly } from "./editing.js";
import { nounOf } from "./filters.js";
import { askForOther } from "./picker.js";
import { TYPES, typeLabel } from "./types.js";

function askFor(title, label, attributes, toEdit) {
  const input = h("input", { required: true, autofocus: true, dir: "auto", ...attributes });
  const onsubmit = (submit) => {
    submit.preventDefault();
    send(toEdit(input.value), element);
  };
  const form = h("form", { onsubmit }, h("label", {}, label, input));
  form.append(h("button.button.primary", {}, title));
  const element = dialog(title, form);
  input.select();
}

function askForType(event) {
  const toEdit = (type) => ({ kind: "type", event: event.id, type });
  const chip = (type) =>
    h(
      type === event.type ? "button.chip.on" : "button.chip",
      { onclick: () => send(toEdit(type), element) },
      h("span", { dir: "auto" }, typeLabel(type)),
    );
  const own = () => {
    element.close();
    askFor("Set type", "Type", { maxlength: 60 }, toEdit);
  };
  const types = new Set([...TYPES.keys(), event.type]);
  const element = dialog("Type", h("div.chips", {}, [...types].map(chip)), button("Another", own));
}

function askForStory(event) {
  const moveTo = (to, within) => send({ kind: "move", events: [event.id], to }, within);
  const takeOut = button("Take out of its story", ({ target }) => moveTo(null, target.parentNode));
  askForOther("Move to a story", "stories", event, moveTo, event.part_of && takeOut);
}

export function eventEdits(event, select) {
  const level = isStory(event) ? "stories" : "events";
  const rename = () =>
    askFor("Rename", "Name", { value: titleOf(event), maxlength: 200 }, (name) => ({
      kind: "rename",
      event: event.id,
      name,
    }));
  const merge = () =>
    askForOther("Merge with", level, event, (other, within) =>
      send({ kind: "merge", events: [event.id, other] }, within),
    );
  const middle = event.activity[event.activity.length >> 1]?.start.slice(0, 16);
  const label = `The new ${nounOf({ level })} starts at`;
  const split = () =>
    askFor("Split", label, { type: "datetime-local", value: middle }, (at) => ({
      kind: "split",
      event: event.id,
      at,
    }));
  const controls = [
    button("Rename", rename),
    button("Type", () => askForType(event)),
    button("Merge", merge),
    event.items > 1 && middle && button("Split", split),
    !isStory(event) && button("Move to a story", () => askForStory(event)),
    select,
  ];
  return unlessReadOnly(h("div.edits", { role: "group", "aria-label": "Edit" }, controls));
}

/**
 * What can be done to one item or many, each as `act(keys, within, onMade)`. `near(keys)` says
 * where Move starts to look.
 */
export const itemActions = (near) => ({
  Move(keys, _, onMade) {
    const moveTo = (to, within) => send({ kind: "move", items: keys, to }, within, onMade);
    const toNew = button("A new event", ({ target }) => moveTo(null, target.parentNode));
    askForOther("Move to", "events", near(keys), moveTo, toNew);
  },
  Hide: (keys, within, onMade) => send({ kind: "hide", items: keys }, within, onMade),
});

/** The viewer's buttons for `actions`, after which it goes on to the next item. */
export function itemEdits({ key }, viewer, actions, ...more) {
  const buttons = Object.entries(actions).map(([text, act]) =>
    button(text, () => act([key], element, viewer.leave)),
  );
  const element = h("div.edits", { role: "group", "aria-label": "Edit this item" }, more, buttons);
  return unlessReadOnly(element);
}

/** Only a picture can be a cover. */
export function pinButton({ key, thumb }, { pinned }) {
  if (pinned.includes(key)) return h("span.pinned", {}, "Pinned as cover");
  const pin = ({ target }) => send({ kind: "cover", item: key }, target.parentNode);
  return thumb && button("Pin as cover", pin);
}
