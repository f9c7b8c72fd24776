// Items as justified rows of pictures, and as cards of text where they have no picture.

import { clamp, h } from "../core/dom.js";
import { dotted, hueOf, when, wordsOf } from "../core/format.js";
import { icon } from "../core/icons.js";
import { avatar, picture } from "./media.js";

const shape = (width, height) => (width && height ? clamp(width / height, 0.5, 3) : 4 / 3);

function photo(item, onclick, isPinned) {
  const onload = ({ target }) =>
    tile.style.setProperty("--shape", shape(target.naturalWidth, target.naturalHeight));
  const caption = dotted(wordsOf(item), item.user);
  const tile = h(
    "button.tile",
    {
      "--shape": shape(item.width, item.height),
      "data-key": item.key,
      "aria-label": dotted(isPinned && "Cover", caption, when(item.time, item.precision)),
      onclick,
    },
    picture([item.thumb], { onload }),
    item.kind === "video" && h("span.badge", {}, icon("play"), "Video"),
    item.kind !== "video" && item.copies > 1 && h("span.badge", {}, `${item.copies} alike`),
    isPinned && h("span.badge.is-cover", {}, "Cover"),
    caption && h("span.caption", { dir: "auto" }, caption),
  );
  return tile;
}

function post(item, onclick) {
  const detail = item.title && item.description !== item.title && item.description;
  return h(
    "button.post",
    { "--hue": hueOf(item.user), "data-key": item.key, onclick },
    h(
      "span.byline",
      {},
      avatar(item.user),
      h(
        "span",
        {},
        h("b", { dir: "auto" }, item.user ?? "Unknown"),
        h("small", {}, when(item.time, item.precision)),
      ),
    ),
    wordsOf(item) && h("span.text", { dir: "auto" }, wordsOf(item)),
    detail && h("span.text.muted", { dir: "auto" }, detail),
    item.kind !== "post" &&
      item.tags.length > 0 &&
      h(
        "small.hashtags",
        { dir: "auto" },
        item.tags
          .slice(0, 10)
          .map((tag) => `#${tag}`)
          .join(" "),
      ),
  );
}

/** The items whose keys are `pinned` are marked as covers. */
export function gallery(items, onOpen, pinned = []) {
  const element = h("div.gallery");
  const show = (item) =>
    (item.thumb ? photo : post)(item, () => onOpen(item), pinned.includes(item.key));
  const append = (more) => element.append(...more.map(show));
  append(items);
  return { element, append };
}
