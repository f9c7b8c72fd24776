// The rising events of a watched store, kept up to date while they can be seen.

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count, dotted, duration, number, when } from "../core/format.js";
import { risingContent, risingLink } from "./rising.js";

const POLL = 2000;
const LULL = 30; // Seconds without a post that are worth a word.
// After the pointer has moved over the list, a click may be on its way.
const AIMING = 3000;

export const offerNowPage = ({ watched }) => {
  if (watched) document.querySelector('.top a[href="/now"]').hidden = false;
};

/** Replacing a text by itself would undo a selection, and have a screen reader repeat it. */
const setText = (element, text) => element.textContent !== text && (element.textContent = text);

/** Makes `links` the children of `list`. One that has the focus is not touched, or it would lose it. */
function arrange(list, links) {
  if (links.length === list.children.length && links.every((link, n) => link === list.children[n]))
    return;
  const at = links.indexOf(document.activeElement);
  if (at < 0) return list.replaceChildren(...links);
  for (const link of [...list.children]) if (link !== links[at]) link.remove();
  links[at].before(...links.slice(0, at));
  links[at].after(...links.slice(at + 1));
}

/** Entries have one size, and keep their order while the reader is among them. */
function risingList(isPage) {
  const list = h("div.risers", { onpointermove: () => (pointed = performance.now()) });
  const catchUp = h(
    "button.button.primary.catch-up",
    { hidden: true, onclick: toStart },
    "Show the new order",
  );
  const [links, drawn] = [new Map(), new WeakMap()];
  let pointed = -AIMING;
  let wanted = [];

  const isScrolled = () => (isPage ? list.getBoundingClientRect().top < 0 : list.scrollLeft > 20);

  function toStart() {
    (isPage ? window : list).scrollTo(0, 0);
    order(false);
    list.firstChild?.focus({ preventScroll: true });
  }

  function order(holds) {
    const shown = [...list.children];
    const focused = shown.filter((link) => link === document.activeElement);
    const next = [...new Set(holds ? [...shown, ...wanted] : [...wanted, ...focused])];
    for (const [id, link] of links) {
      link.classList.toggle("faded", !wanted.includes(link));
      if (!next.includes(link)) links.delete(id);
    }
    arrange(list, next);
    catchUp.hidden = !isScrolled() || wanted.every((link, place) => link === next[place]);
  }

  function show({ events, step }) {
    wanted = events.map((event) => {
      if (!links.has(event.id)) links.set(event.id, risingLink(event));
      const [link, text] = [links.get(event.id), JSON.stringify(event)];
      if (drawn.get(link) !== text) fill(link, risingContent(event, step));
      drawn.set(link, text);
      return link;
    });
    order(isScrolled() || performance.now() - pointed < AIMING);
  }

  return { elements: [list, catchUp], show };
}

function stateOf({ watched, stopped }) {
  if (!watched) return ["idle", "No stream"];
  return stopped ? ["stopped", "The stream has stopped"] : ["live", "Live"];
}

function whyEmpty({ watched, stopped }) {
  if (!watched) return "Rising events appear here once a stream runs: eventlens watch SOURCE";
  return stopped
    ? "Nothing was rising when the stream stopped."
    : "Nothing unusual just now. An event appears here when more people than usual speak of it.";
}

/** The first few as a panel, which only a watched store shows, or all of them as a page. */
export function nowBoard({ limit, isPage = false }) {
  const [state, detail, empty] = [h("b.state", { role: "status" }), h("small.muted"), h("p.calm")];
  const all = h("a.all", { href: "/now" });
  const list = risingList(isPage);
  const element = h(
    isPage ? "section.now.whole" : "section.now.panel",
    { "aria-label": "Happening now", hidden: !isPage },
    h("header", {}, h(isPage ? "h1" : "h2", {}, "Happening now"), all, h("p", {}, state, detail)),
    list.elements,
    empty,
  );

  function setState(name, text) {
    element.dataset.state = name;
    setText(state, text);
  }

  function show(answer) {
    const { time, watched, idle, total, events } = answer;
    offerNowPage(answer);
    element.hidden = !isPage && !watched;
    setState(...stateOf(answer));
    setText(
      detail,
      dotted(
        watched && idle >= LULL && `nothing new for ${duration(idle)}`,
        time && `as of ${when(time)}`,
        isPage && count(total, "rising event"),
        isPage && total > events.length && `the first ${events.length} are shown`,
      ),
    );
    all.hidden = isPage || !total;
    setText(all, `See all ${number(total)}`);
    setText(empty, whyEmpty(answer));
    list.show(answer);
  }

  function fail(error) {
    setState("stopped", "Not up to date");
    setText(detail, error.message);
  }

  const ask = () => get("/now", { limit }).then(show, fail);
  async function poll() {
    if (element.isConnected && !document.hidden) await ask();
    setTimeout(poll, POLL);
  }

  ask().then(() => setTimeout(poll, POLL));
  return element;
}
