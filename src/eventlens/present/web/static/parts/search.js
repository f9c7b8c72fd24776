// The search box in the header, a combobox with suggestions.

import { address, newestOnly } from "../core/api.js";
import { debounce, fill, h } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { go, onNavigate, query } from "../core/router.js";

const isOfPhotos = () => location.pathname === "/photos";

export function searchBox() {
  const get = newestOnly();
  let suggestions = [];
  let active = -1;
  let typing = false;

  const list = h("ul.suggestions", {
    id: "suggestions",
    role: "listbox",
    "aria-label": "Suggestions",
  });
  const input = h("input", {
    type: "search",
    role: "combobox",
    autocomplete: "off",
    dir: "auto",
    "aria-label": "Search",
    "aria-controls": list.id,
    "aria-autocomplete": "list",
    onkeydown,
    onblur: dismiss,
    oninput: () => {
      typing = true;
      suggest();
    },
  });

  const suggest = debounce(async () => {
    const q = input.value.trim();
    // Searching works without suggestions, so their failure is not worth a message.
    const answer = q && !isOfPhotos() && (await get("/suggest", { q }).catch(() => null));
    if (typing) show(answer?.suggestions ?? []);
  }, 120);

  function show(texts, chosen = -1) {
    [suggestions, active] = [texts, chosen];
    fill(
      list,
      texts.map((text, index) =>
        h(
          "li",
          {
            id: `suggestion-${index}`,
            role: "option",
            "aria-selected": String(index === active),
            onmousedown: (press) => {
              press.preventDefault();
              search(text);
            },
          },
          icon("search"),
          h("span", { dir: "auto" }, text),
        ),
      ),
    );
    list.hidden = !texts.length;
    input.ariaExpanded = String(!list.hidden);
    input.setAttribute("aria-activedescendant", list.children[active]?.id ?? "");
  }

  function dismiss() {
    typing = false;
    show([]);
  }

  function search(text) {
    dismiss();
    const q = text.trim();
    if (isOfPhotos()) return go(address("/photos", { q }));
    go(address("/", { ...(location.pathname === "/" && query()), q }), { top: true });
  }

  function onkeydown(press) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[press.key];
    const stops = suggestions.length + 1; // The typed text is a stop too.
    if (list.hidden || !(step || press.key === "Escape")) return;
    press.preventDefault();
    if (step) show(suggestions, ((active + 1 + step + stops) % stops) - 1);
    else dismiss();
  }

  addEventListener("keydown", (press) => {
    if (press.key !== "/" || press.target.matches("input, select")) return;
    press.preventDefault();
    input.select();
    input.focus();
  });
  onNavigate(({ q = "" }) => {
    input.value = q;
    input.placeholder = isOfPhotos() ? "Search what photos show" : "Search events, places, people";
  });
  dismiss();

  const onsubmit = (submit) => {
    submit.preventDefault();
    search(suggestions[active] ?? input.value);
  };
  return h("form.search", { role: "search", onsubmit }, icon("search"), input, list);
}
