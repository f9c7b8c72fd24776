// Drawing a page anew after an edit, without the reader losing their place.

const busy = '[aria-busy="true"]';

/** Runs `redraw`, then scrolls so that the first item that is still there is where it was. */
export async function keepingPlace(redraw) {
  const [path, scrolled] = [location.pathname, scrollY];
  const seen = [...document.querySelectorAll("[data-key]")]
    .filter((tile) => tile.checkVisibility({ contentVisibilityAuto: true }))
    .map((tile) => [tile.closest(".region"), tile.dataset.key, tile.getBoundingClientRect().top])
    .filter(([, , top]) => top >= 0 && top < innerHeight);
  await redraw();
  if (location.pathname !== path) return;
  // A summary is picked anew, so its items mark no place.
  for (const [list, key, top] of scrolled ? seen : []) {
    const tile = !list.closest(".summary") && list.querySelector(`[data-key="${key}"]`);
    if (!tile) continue;
    tile.parentNode.style.contentVisibility = "visible"; // Or it has only a guessed height.
    return scrollBy(0, tile.getBoundingClientRect().top - top);
  }
  scrollTo(0, scrolled);
}

/** Extends `list` to `length` items, or as far as it goes. */
export async function catchUp(list, length) {
  for (let had = -1; had < list.items.length && list.items.length < length; await list.more()) {
    had = list.items.length;
  }
}

/** Resolves once no region in `element` is loading. */
export const whenLoaded = (element) =>
  new Promise((resolve) => {
    const check = () => element.matches(`${busy}, :has(${busy})`) || resolve(watcher.disconnect());
    const watcher = new MutationObserver(check);
    watcher.observe(element, { subtree: true, attributeFilter: ["aria-busy"] });
    check();
  });
