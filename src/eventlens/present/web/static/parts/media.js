// The small pieces that show an item, a person or a word.

import { address } from "../core/api.js";
import { h } from "../core/dom.js";
import { hueOf } from "../core/format.js";
import { icon } from "../core/icons.js";

export const placeholder = (text) =>
  h(
    "span.placeholder",
    { role: "img", "aria-label": "Picture unavailable" },
    icon("picture"),
    text,
  );

/** An image from the first of `sources` that loads, else a placeholder. */
export function picture(sources, { alt = "", missing, onload } = {}) {
  const untried = [...new Set(sources.filter(Boolean))];
  const image = h("img", {
    loading: "lazy",
    decoding: "async",
    referrerpolicy: "no-referrer",
    draggable: "false",
    onload,
    onerror: () =>
      untried.length ? (image.src = untried.shift()) : image.replaceWith(placeholder(missing)),
  });
  return Object.assign(image, { alt, src: untried.shift() });
}

export const avatar = (user) =>
  h(
    "span.avatar",
    { "--hue": hueOf(user), "aria-hidden": "true" },
    user?.match(/\p{L}|\p{N}/u)?.[0] ?? "?",
  );

export const wordLink = (word, ...more) =>
  h("a.chip", { href: address("/", { q: word }) }, h("span", { dir: "auto" }, word), more);
