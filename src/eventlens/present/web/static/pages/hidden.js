// The hidden items, to put back.

import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { query, setTitle } from "../core/router.js";
import { send } from "../parts/editing.js";
import { itemEdits } from "../parts/edits.js";
import { gallery } from "../parts/gallery.js";
import { pagedItems } from "../parts/items.js";
import { lightbox, openItem } from "../parts/lightbox.js";
import { keepingPlace } from "../parts/place.js";
import { selection } from "../parts/selection.js";
import { notice } from "../parts/states.js";
import { editsHeader } from "./edits.js";

const ACTIONS = {
  Unhide: (keys, within, onMade) => send({ kind: "unhide", items: keys }, within, onMade),
};

export function hiddenPage() {
  let list;
  const element = h("div.hidden-items");
  const tally = h("span.muted");
  const viewer = lightbox("/hidden", (item) => itemEdits(item, viewer, ACTIONS));
  const showViewer = () => viewer.update(query().photo, list);
  const items = pagedItems(
    "/hidden",
    (first) => gallery(first, (item) => openItem(item, null)),
    () => notice("picture", "Nothing is hidden", "What you hide is kept here, to put back."),
    (loaded) => {
      list = loaded;
      tally.textContent = list.total ? count(list.total, "item") : "";
      showViewer();
    },
  );
  items.load();
  const chosen = selection(element, ACTIONS, () => list);
  const header = editsHeader("Hidden photos", tally, "All edits", "/edits", chosen.toggle());
  element.append(header, items.element, chosen.element, viewer.element);
  return {
    element,
    update() {
      setTitle("Hidden photos");
      showViewer();
    },
    refresh: () => keepingPlace(items.refresh),
  };
}
