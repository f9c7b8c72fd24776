// Making an edit: the request, its refusal, and the message that offers to undo it.

import { get, post } from "../core/api.js";
import { h } from "../core/dom.js";
import { isStory, titleOf } from "../core/format.js";
import { iconButton } from "../core/icons.js";
import { eventAddress, go, query, reload, setQuery } from "../core/router.js";

let listing;

/** A read-only server shows no way to edit. */
export function unlessReadOnly(element) {
  element.hidden = true;
  (listing ??= get("/edits")).then(
    ({ read_only }) => (element.hidden = read_only),
    () => (listing = undefined),
  );
  return element;
}

export const button = (text, onclick) => h("button.button", { type: "button", onclick }, text);

export function dialog(title, ...content) {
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

/** The id of the event or story that a split made, or that a move went to. */
const destination = ({ kind, wording }) => /^(split|move)/.test(kind) && wording.at(-1).id;

/** What an edit did. `nameOf` names an event or a story, and `show(name, id)` draws that. */
export function wording(edit, nameOf, show) {
  return edit.wording.map((part) => {
    if (!part.id) return part;
    const numbered = `${isStory(part) ? "story" : "event"} ${part.id}`;
    // A new name is at the sentence's end already, and the parts of one event often share theirs.
    if (edit.kind.startsWith("rename") && !edit.undone) return show(numbered, part.id);
    const number = part.id === destination(edit) ? ` (${numbered})` : "";
    return show(nameOf(part) + number, part.id);
  });
}

export const dismissToast = () => document.querySelector(".toast")?.remove();

function toast(edit, undo) {
  dismissToast();
  const href = !edit.undone && destination(edit) && eventAddress(destination(edit));
  const onclick = ({ target }) => {
    target.hidden = true;
    toPage();
  };
  const element = h(
    "div.toast",
    { role: "status", tabindex: "-1" },
    h(
      "span",
      {},
      edit.undone && "Undone: ",
      wording(edit, titleOf, (name) => h("bdi", {}, name)),
    ),
    !edit.undone && button("Undo", () => undo(element)),
    href && href !== location.pathname && h("a.button", { href, onclick }, "Go there"),
    iconButton("close", "Dismiss", () => element.remove()),
  );
  function toPage() {
    if (element.isConnected) document.body.append(element);
  }
  // All that is outside an open viewer is inert.
  const viewer = document.querySelector(".lightbox:modal");
  viewer?.addEventListener("close", toPage, { once: true });
  (viewer ?? document.body).append(element);
  element.focus({ preventScroll: true });
}

/** Makes the edit, awaits `onMade`, and refreshes the page. A refusal appears in `within`. */
export async function send(asked, within, onMade) {
  if (within.ariaBusy === "true") return false;
  within.ariaBusy = "true";
  within.querySelector(".refusal")?.remove();
  try {
    const edit = await post("/edits", asked);
    const from = { path: location.pathname, search: location.search, photo: query().photo };
    within.closest("dialog.ask")?.close();
    await onMade?.();
    await reload();
    const landed = location.pathname;
    toast(edit, async (message) => {
      const hasStayed = location.pathname === landed;
      if (!(await send({ kind: "undo", edit: edit.id }, message)) || !hasStayed) return;
      if (landed !== from.path) go(from.path + from.search, { replace: true });
      else if (from.photo && query().photo) setQuery({ photo: from.photo }, { replace: true });
    });
    return true;
  } catch (error) {
    within.append(h("p.refusal", { role: "alert", dir: "auto" }, error.message));
    return false;
  } finally {
    within.ariaBusy = "false";
  }
}
