// The URL holds all state. A page is a function of its path's groups that returns
// `{element, update(query)}`; controls only change the URL, and `update` follows.

import { address } from "./api.js";
import { keepRecent } from "./recent.js";

// So many pages stay as they were left, for going back.
const KEPT_PAGES = 12;

const listeners = [];
const places = new Map(); // For each address, the way back to where it was left.
const kept = new Map();
let render, shown;

const here = () => location.pathname + location.search;

/** The parameters of the address. Only `type` may be repeated, and is a list. */
export function query() {
  const given = new URLSearchParams(location.search);
  const type = [...new Set(given.getAll("type"))].filter(Boolean);
  return { ...Object.fromEntries(given), ...(given.has("type") && { type }) };
}
/** The page of an event or a story. The API has the same path under /api. */
export const eventAddress = (id) =>
  `/${String(id).startsWith("s") ? "stories" : "events"}/${encodeURIComponent(id)}`;
export const onNavigate = (listener) => listeners.push(listener);
export const setTitle = (title) => (document.title = title ? `${title} · eventlens` : "eventlens");

/** With `top`, the same page shows from its beginning, as another page would. */
export function go(url, { replace = false, state = null, top = false } = {}) {
  if (url !== here()) {
    if (replace) history.replaceState(history.state, "", url);
    else history.pushState(state, "", url);
    render();
  }
  if (top) scrollTo(0, 0);
}

/** Shows this page from fresh answers, after an edit: in place, if it can `refresh` itself. */
export async function reload() {
  kept.clear();
  if (!shown.page.refresh) return render({ anew: true });
  kept.set(shown.path, shown.page);
  return shown.page.refresh();
}

/** Changes some parameters of this page. Null removes one. */
export const setQuery = (changes, options) =>
  go(address(location.pathname, { ...query(), ...changes }), options);

/** Going back finds a page as it was left. A route with `keep` finds it so by a link too. */
export function startRouter(outlet, routes) {
  function turnTo(path, returning) {
    const route = routes.find((each) => each.path.test(path));
    // A dialog that is taken out while it is open would not be modal again.
    if (outlet.querySelector("dialog[open]")) kept.delete(shown.path);
    const old = (returning || route.keep) && kept.get(path);
    const page = old || route.page(...path.match(route.path).slice(1));
    keepRecent(kept, path, page, KEPT_PAGES);
    outlet.replaceChildren(page.element);
    if (shown) outlet.focus({ preventScroll: true });
    for (const link of document.querySelectorAll(".top nav a")) {
      link.ariaCurrent = link.pathname === path ? "page" : null;
    }
    return page;
  }

  render = ({ returning, anew } = {}) => {
    const path = location.pathname;
    const moved = anew || path !== shown?.path;
    // The viewer has a state, and itself says where closing it leads.
    const returnToPlace = returning && (moved || !shown.state) && places.get(here());
    if (shown) keepRecent(places, shown.url, notePlace(outlet), 100);
    const page = moved ? turnTo(path, returning) : shown.page;
    shown = { path, page, url: here(), state: history.state };
    page.update(query());
    if (returnToPlace) returnToPlace();
    else if (moved) scrollTo(0, 0);
    for (const listener of listeners) listener(query());
  };
  history.scrollRestoration = "manual";
  // A link to a part of the page, too, is a popstate.
  addEventListener("popstate", () => here() !== shown.url && render({ returning: true }));
  addEventListener("click", followLink);
  render();
}

/** Gives a function that restores the scroll position and the focus. */
function notePlace(outlet) {
  const [scrolled, focus] = [scrollY, document.activeElement];
  const offset = () => focus.getBoundingClientRect().top;
  const before = offset();
  return () => {
    if (focus === outlet || !outlet.contains(focus)) return scrollTo(0, scrolled);
    // What lies above may have another height by now.
    scrollBy(0, offset() - before);
    focus.focus({ preventScroll: true });
  };
}

function followLink(click) {
  const link = click.target.closest("a[href]");
  if (!link || click.defaultPrevented || !isPlainClick(click)) return;
  if (link.origin !== location.origin || link.hash || link.pathname.startsWith("/api/")) return;
  click.preventDefault();
  link.focus({ preventScroll: true }); // Safari gives a clicked link no focus to come back to.
  go(link.pathname + link.search, { top: link.matches(".top a, .expansion a") });
}

const isPlainClick = (click) =>
  !(click.button || click.metaKey || click.ctrlKey || click.shiftKey || click.altKey);
