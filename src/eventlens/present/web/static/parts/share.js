// The menu of ways to take an event elsewhere.

import { address } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { icon } from "../core/icons.js";

const FORMATS = [
  { format: "story", name: "Story", about: "One web page that opens anywhere" },
  { format: "sheet", name: "Contact sheet", about: "Everything at a glance" },
  {
    format: "copies",
    name: "Copies with credits",
    about: "The pictures, in a zip",
    pictures: true,
  },
  { format: "xmp", name: "XMP sidecars", about: "For other photo tools, in a zip", pictures: true },
];

/** `length()` is the number of items in the summary. */
export function shareMenu(base, hasPictures, length) {
  const exact = h("input", { type: "checkbox", onchange: draw });
  const links = h("div");
  const status = h("small", { role: "status" });
  const entry = (name, about) => [h("b", {}, name), about];

  function draw() {
    status.textContent = "For people who can reach this server";
    fill(
      links,
      FORMATS.filter(({ pictures }) => hasPictures || !pictures).map(({ format, name, about }) => {
        const parameters = {
          n: format === "story" ? length() : null,
          exact_places: exact.checked || null,
        };
        const href = address(`/api${base}/share/${format}`, parameters);
        return h("a", { href, download: true }, entry(name, h("small", {}, about)));
      }),
    );
  }

  async function copy() {
    try {
      await navigator.clipboard.writeText(location.href);
      status.textContent = "Copied";
    } catch {
      status.textContent = location.href; // Browsers keep the clipboard from plain HTTP pages.
    }
  }

  const menu = h(
    "details.menu",
    {
      ontoggle: draw,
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
      h("button", { onclick: copy }, entry("Copy link", status)),
      h("label.check", {}, exact, "Include exact places"),
    ),
  );
  return menu;
}
