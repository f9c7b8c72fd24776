// The menu of ways to take what an event's page shows elsewhere.

import { address, get, respond } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { capital, count, number } from "../core/format.js";
import { icon } from "../core/icons.js";
import { query } from "../core/router.js";

const entry = (name, about) => [h("b", {}, name), h("small", {}, about)];

/** A page holds the summary. The other formats hold the list of all items, as it is filtered. */
function formats({ pictures, on_sheet, sidecars }, length) {
  const { from, to, user, method } = query();
  const period = from || to ? " of this period" : "";
  const scope = `${period}${user ? ` by ${user}` : ""}`;
  const all = `${count(pictures, "picture")}${scope}`;
  const onSheet = on_sheet < pictures ? `Up to ${number(on_sheet)} of the ${all}` : all;
  const listed = { from, to, user };
  const summary = { from, to, n: length, method };
  return [
    ["story", "Story", `The summary${period}, as one web page`, summary],
    pictures && ["sheet", "Contact sheet", `${onSheet}, at a glance`, listed],
    pictures && ["copies", "Copies with credits", `${all}, in a zip`, listed],
    sidecars && ["xmp", "XMP sidecars", `For other photo tools, one for each file${scope}`, listed],
  ].filter(Boolean);
}

/** A plain link would fail without a word. Returns what falls short in the file. */
async function save(path) {
  const response = await respond(path);
  const disposition = response.headers.get("Content-Disposition");
  const name = decodeURIComponent(disposition.match(/(?:''|")([^"]+)/)[1]);
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return Object.entries(JSON.parse(response.headers.get("Eventlens-Shortfalls")));
}

/** `length()` is the number of items in the summary. */
export function shareMenu(base, length) {
  const exact = h("input", { type: "checkbox", onchange: draw });
  const links = h("div");
  const status = h("div.outcome", { role: "status" });
  let isBusy = false;
  let offer;

  function say(...lines) {
    fill(status, lines.map((line) => h("p", {}, line)));
    if (lines.length && menu.open) status.scrollIntoView({ block: "nearest" });
  }

  async function download(path) {
    if (isBusy) return;
    isBusy = true;
    say("Preparing the file…");
    try {
      const shortfalls = await save(path);
      say("Ready.", ...shortfalls.map(([remark, items]) => `${count(items, "item")}: ${remark}.`));
    } catch (error) {
      say("It could not be shared.", capital(error.message));
    }
    isBusy = false;
  }

  function link([format, name, about, parameters]) {
    const exact_places = exact.checked || null;
    const path = address(`${base}/share/${format}`, { ...parameters, exact_places });
    const onclick = (click) => {
      click.preventDefault();
      download(path);
    };
    return h("a", { href: `/api${path}`, download: true, onclick }, entry(name, about));
  }

  function draw() {
    fill(links, offer && formats(offer, length()).map(link));
  }

  async function askWhatThereIs() {
    const { from, to, user } = query();
    if (!isBusy) say();
    fill(links);
    offer = await get(`${base}/share`, { from, to, user }).catch(({ message }) => void say(message));
    draw();
  }

  async function copy() {
    try {
      await navigator.clipboard.writeText(location.href);
      say("Copied.");
    } catch {
      say(location.href); // Browsers keep the clipboard from plain HTTP pages.
    }
  }

  const menu = h(
    "details.menu",
    {
      ontoggle: () => menu.open && askWhatThereIs(),
      onfocusout: ({ relatedTarget }) =>
        relatedTarget && !menu.contains(relatedTarget) && (menu.open = false),
      onkeydown: ({ key }) => {
        if (key !== "Escape") return;
        menu.open = false;
        menu.firstChild.focus();
      },
    },
    h("summary.button.primary", {}, icon("share"), "Share"),
    h(
      "div.sheet",
      { tabindex: "-1" },
      links,
      h("button", { onclick: copy }, entry("Copy link", "For people who can reach this server")),
      h("label.check", {}, exact, "Include exact places"),
      status,
    ),
  );
  return menu;
}
