// The controls that correct an event, a story or one of their items. A read-only server shows none.

import { address, get, post } from "../core/api.js";
import { debounce, fill, h } from "../core/dom.js";
import { dotted, isStory, settingOf, sizeOf, titleOf } from "../core/format.js";
import { iconButton } from "../core/icons.js";
import { eventAddress, query, reload } from "../core/router.js";
import { nounOf } from "./filters.js";
import { region } from "./states.js";
import { TYPES, typeLabel } from "./types.js";

let listing;

function unlessReadOnly(element) {
  element.hidden = true;
  (listing ??= get("/edits")).then(
    ({ read_only }) => (element.hidden = read_only),
    () => (listing = undefined),
  );
  return element;
}

const button = (text, onclick) => h("button.button", { type: "button", onclick }, text);

function toast(text, action) {
  document.querySelector(".toast")?.remove();
  const element = h(
    "div.toast",
    { role: "status", tabindex: "-1" },
    h("span", { dir: "auto" }, text),
    action,
    iconButton("close", "Dismiss", () => element.remove()),
  );
  document.body.append(element);
  element.focus({ preventScroll: true });
}

/** Makes the edit, and shows `address(edit)` anew. A refusal appears in `within`. */
async function send(asked, within, address = (edit) => eventAddress(edit.story ?? edit.event)) {
  if (within.ariaBusy === "true") return;
  within.ariaBusy = "true";
  within.querySelector(".refusal")?.remove();
  try {
    const from = location.pathname;
    const edit = await post("/edits", asked);
    within.closest("dialog")?.close();
    reload(address(edit));
    if (edit.undone) return toast(`Undone: ${edit.description}`);
    const undo = ({ target }) => send({ kind: "undo", edit: edit.id }, target.parentNode, () => from);
    toast(edit.description, button("Undo", undo));
  } catch (error) {
    within.append(h("p.refusal", { role: "alert", dir: "auto" }, error.message));
  } finally {
    within.ariaBusy = "false";
  }
}

function dialog(title, ...content) {
  const element = h(
    "dialog.ask",
    { "aria-label": title, onclose: () => element.remove() },
    h("header", {}, h("h2", {}, title), iconButton("close", "Close", () => element.close())),
    content,
  );
  document.body.append(element);
  element.showModal();
  return element;
}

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

/** Offers the events or stories of the days around `event`, or those that a search finds. */
function askForOther(title, level, event, choose, ...more) {
  const noun = nounOf({ level });
  const day = (time, days) =>
    time && new Date(Date.parse(`${time}Z`) + days * 864e5).toISOString().slice(0, 10);
  const around = { from: day(event.start, -3), to: day(event.end, 3) };
  const option = (other) =>
    h(
      "button.choice",
      { onclick: () => choose(other.id, element) },
      h("b", { dir: "auto" }, titleOf(other)),
      h("small", { dir: "auto" }, dotted(settingOf(other), sizeOf(other))),
    );
  const found = region((answer) => {
    const others = answer[level].filter(({ id }) => id !== event.id && id !== event.story);
    return others.length ? others.map(option) : h("p.muted", {}, `No other ${noun}. Try a search.`);
  });
  const search = (q) => found.load(`/${level}`, { all: true, limit: 20, ...(q ? { q } : around) });
  const oninput = debounce(() => search(input.value.trim()), 200);
  const input = h("input", { type: "search", autofocus: true, oninput });
  const label = level === "events" ? "Find an event" : "Find a story";
  const element = dialog(title, h("label", {}, label, input), more, found.element);
  search("");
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

function showLog() {
  const undo = (edit) => () =>
    send({ kind: "undo", edit: edit.id }, element, () => location.pathname);
  const row = (edit) =>
    h(
      "div.logged",
      {},
      h("span", { dir: "auto" }, `${edit.id}. ${edit.description}`),
      edit.undone ? h("small.muted", {}, "Undone") : button("Undo", undo(edit)),
    );
  const log = region(({ edits }) =>
    edits.length ? edits.toReversed().map(row) : h("p.muted", {}, "No edits yet."),
  );
  const element = dialog("All edits", log.element);
  log.load("/edits");
}

function askForStory(event) {
  const moveTo = (to, within) =>
    send({ kind: "move", events: [event.id], to }, within, () => eventAddress(event.id));
  const takeOut = button("Take out of its story", ({ target }) => moveTo(null, target.parentNode));
  askForOther("Move to a story", "stories", event, moveTo, event.part_of && takeOut);
}

export function eventEdits(event) {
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
    button("All edits", showLog),
  ];
  return unlessReadOnly(h("div.edits", { role: "group", "aria-label": "Edit" }, controls));
}

/** For a photo that is seen apart from its event. One that has no event cannot be hidden. */
export function photoEdits({ key, event }) {
  if (event == null) return null;
  const stay = () => address(location.pathname, { ...query(), photo: null });
  const hide = button("Hide", () => send({ kind: "hide", items: [key] }, element, stay));
  const element = h("div.edits", { role: "group", "aria-label": "Edit this item" }, hide);
  return unlessReadOnly(element);
}

export function itemEdits(event, { key }) {
  const alone = event.items === 1;
  const stay = (edit) => eventAddress(alone ? edit.event : event.id);
  const moveTo = (to, within) => send({ kind: "move", items: [key], to }, within, stay);
  const toNew = () => button("A new event", ({ target }) => moveTo(null, target.parentNode));
  const element = h("div.edits", { role: "group", "aria-label": "Edit this item" });
  const hide = () => send({ kind: "hide", items: [key] }, element, alone ? () => "/" : stay);
  fill(
    element,
    button("Pin as cover", () => send({ kind: "cover", item: key }, element, stay)),
    button("Move", () => askForOther("Move to", "events", event, moveTo, !alone && toNew())),
    button("Hide", hide),
  );
  return unlessReadOnly(element);
}
