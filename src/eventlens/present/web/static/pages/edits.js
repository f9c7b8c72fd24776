// All edits, the newest first, each with its pictures, its events and a way to undo it.

import { address } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, dotted, settingOf, titleOf, wordsOf } from "../core/format.js";
import { eventAddress, setTitle } from "../core/router.js";
import { button, send, wording } from "../parts/editing.js";
import { pagedItems } from "../parts/items.js";
import { picture } from "../parts/media.js";
import { keepingPlace } from "../parts/place.js";
import { notice } from "../parts/states.js";

// Unlike a photo's time, an edit's has a zone, and is shown in the browser's.
const moment = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });

/** The heading of this page and of the hidden photos. Each leads to the `other`. */
export const editsHeader = (title, tally, other, href, ...more) =>
  h(
    "header.edits-bar",
    {},
    h("h1", {}, title),
    tally,
    h("div.tools", {}, more, h("a.button", { href }, other)),
  );

function itemLink(item) {
  const { key, event, hidden, thumb } = item;
  const page = hidden ? "/hidden" : event == null ? "/photos" : eventAddress(event);
  const href = address(page, { photo: key, in: !hidden && event != null ? "all" : null });
  const name = wordsOf(item) || item.file || item.id;
  return thumb
    ? h("a", { href, "aria-label": name }, picture([thumb]))
    : h("a.said", { href, dir: "auto" }, name);
}

const fullName = (subject) => dotted(titleOf(subject), settingOf(subject));
const subjectLink = (name, id) => h("a", { href: eventAddress(id) }, h("bdi", {}, name));

function row(edit) {
  const undo = () => send({ kind: "undo", edit: edit.id }, element);
  const element = h(
    edit.undone ? "li.logged.undone" : "li.logged",
    {},
    h(
      "div",
      {},
      h("p", {}, wording(edit, fullName, subjectLink)),
      h("small.muted", {}, dotted(`Edit ${edit.id}`, moment.format(new Date(edit.made)))),
      h("div.edited", {}, edit.items.map(itemLink)),
    ),
    edit.undone ? h("small.muted", {}, "Undone") : button("Undo", undo),
  );
  return element;
}

function rows(edits) {
  const element = h("ol.log", {}, edits.map(row));
  return { element, append: (more) => element.append(...more.map(row)) };
}

export function editsPage() {
  const tally = h("span.muted");
  const nothing = () =>
    notice("picture", "No edits yet", "Open an event to rename, merge or split it.");
  const onList = ({ total }) => (tally.textContent = total ? count(total, "edit") : "");
  const log = pagedItems("/edits/history", rows, nothing, onList, "edits");
  log.load();
  const header = editsHeader("All edits", tally, "Hidden photos", "/hidden");
  return {
    element: h("div.history", {}, header, log.element),
    update: () => setTitle("All edits"),
    refresh: () => keepingPlace(log.refresh),
  };
}
