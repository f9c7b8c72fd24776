// The URL holds all state. A page is a function of its path's groups that returns
// `{element, update(query)}`; controls only change the URL, and `update` follows.

import { address } from "./api.js";

const listeners = [];
const scrolls = new Map();
let render;

export const query = () => Object.fromEntries(new URLSearchParams(location.search));
/** The page of an event or a story. The API has the same path under /api. */
export const eventAddress = (id) =>
  `/${String(id).startsWith("s") ? "stories" : "events"}/${encodeURIComponent(id)}`;
export const onNavigate = (listener) => listeners.push(listener);
export const setTitle = (title) => (document.title = title ? `${title} · eventlens` : "eventlens");

export function go(url, { replace = false, state = null } = {}) {
  if (url === location.pathname + location.search) return;
  if (replace) history.replaceState(history.state, "", url);
  else history.pushState(state, "", url);
  render();
}

/** Shows `url` from fresh answers, after the store has changed. */
export function reload(url) {
  history.replaceState(null, "", url);
  render(false, true);
}

/** Changes some parameters of this page. Null removes one. */
export const setQuery = (changes, options) =>
  go(address(location.pathname, { ...query(), ...changes }), options);

/** A route with `keep` holds on to its page, so that going back finds a long list as it was left. */
export function startRouter(outlet, routes) {
  let shown = {};
  render = (returning, stale) => {
    const path = location.pathname;
    const moved = stale || path !== shown.path;
    if (stale) for (const route of routes) delete route.kept;
    if (moved) {
      const route = routes.find((each) => each.path.test(path));
      const page = route.kept ?? route.page(...path.match(route.path).slice(1));
      if (route.keep) route.kept = page;
      scrolls.set(shown.path, scrollY);
      outlet.replaceChildren(page.element);
      if (shown.path) outlet.focus({ preventScroll: true });
      shown = { path, page };
      for (const link of document.querySelectorAll(".top nav a")) {
        link.ariaCurrent = link.pathname === path ? "page" : null;
      }
    }
    shown.page.update(query());
    if (moved) scrollTo(0, returning ? (scrolls.get(path) ?? 0) : 0);
    for (const listener of listeners) listener(query());
  };
  history.scrollRestoration = "manual";
  addEventListener("popstate", () => render(true));
  addEventListener("click", followLink);
  render();
}

function followLink(click) {
  const link = click.target.closest("a[href]");
  if (!link || click.defaultPrevented || !isPlainClick(click)) return;
  if (link.origin !== location.origin || link.hash || link.pathname.startsWith("/api/")) return;
  click.preventDefault();
  go(link.pathname + link.search);
}

const isPlainClick = (click) =>
  !(click.button || click.metaKey || click.ctrlKey || click.shiftKey || click.altKey);
