// Choosing many of the items in `root`, and the bar that acts on them.

import { h } from "../core/dom.js";
import { number } from "../core/format.js";
import { iconButton } from "../core/icons.js";
import { button, dismissToast, unlessReadOnly } from "./editing.js";

// The server takes no more in one edit.
const MOST = 10_000;

const keyOf = (tile) => Number(tile.dataset.key);

/**
 * `actions` has `act(keys, bar, stop)` under each button's text. `whole()`, if given, is the list
 * that "Select all" takes, as `pagedItems` has it. Put `element` on the page, and a `toggle()`.
 */
export function selection(root, actions, whole) {
  const chosen = new Set();
  const toggles = [];
  const tally = h("b", { role: "status" });
  const buttons = Object.entries(actions).map(([text, act]) =>
    button(text, () => act([...chosen], element, stop)),
  );
  const element = h(
    "div.selection",
    { role: "group", "aria-label": "Selection", hidden: true },
    tally,
    whole && button("Select all", chooseAll),
    buttons,
    iconButton("close", "Stop selecting", stop),
  );
  const arrivals = new MutationObserver(mark);
  let last;

  function mark() {
    for (const tile of root.querySelectorAll("[data-key]")) {
      tile.ariaPressed = element.hidden ? null : String(chosen.has(keyOf(tile)));
    }
  }

  function draw(isOn) {
    element.hidden = !isOn;
    element.querySelector(".refusal")?.remove();
    tally.textContent = `${number(chosen.size)} selected`;
    for (const each of buttons) each.disabled = !chosen.size;
    for (const each of toggles) each.ariaPressed = String(isOn);
    if (isOn) arrivals.observe(root, { childList: true, subtree: true });
    else arrivals.disconnect();
    if (isOn) dismissToast();
    mark();
  }

  function stop() {
    chosen.clear();
    last = null;
    draw(false);
  }

  async function chooseAll() {
    try {
      const list = whole();
      if (list.total > MOST) throw new Error(`One edit takes up to ${number(MOST)} items.`);
      for (const key of await list.keys()) chosen.add(key);
      draw(true);
    } catch (error) {
      draw(true);
      element.append(h("p.refusal", { role: "alert" }, error.message));
    }
  }

  function onclick(click) {
    const tile = click.target.closest("[data-key]");
    const starts = (click.ctrlKey || click.metaKey || click.shiftKey) && !toggles[0].hidden;
    if (!tile || (element.hidden && !starts)) return;
    click.stopPropagation(); // Or it would open.
    const tiles = [...tile.closest(".region").querySelectorAll("[data-key]")];
    const ends = [click.shiftKey && tiles.includes(last) ? last : tile, tile];
    const [first, final] = ends.map((end) => tiles.indexOf(end)).sort((a, b) => a - b);
    const change = chosen.has(keyOf(tile)) ? "delete" : "add";
    for (const each of tiles.slice(first, final + 1)) chosen[change](keyOf(each));
    last = tile;
    draw(true);
  }

  root.addEventListener("click", onclick, { capture: true });
  root.addEventListener("keydown", ({ key }) => key === "Escape" && !element.hidden && stop());

  function toggle() {
    const control = button("Select", () => (element.hidden ? draw(true) : stop()));
    control.classList.add("select");
    control.ariaPressed = String(!element.hidden);
    toggles.push(control);
    return unlessReadOnly(control);
  }
  return { element, toggle, stop };
}
