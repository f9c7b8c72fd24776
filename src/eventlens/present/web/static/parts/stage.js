// What the viewer shows of an item: its video, its picture or its words.

import { fill, h } from "../core/dom.js";
import { wordsOf } from "../core/format.js";
import { picture, placeholder } from "./media.js";

const SWIPE_PIXELS = 60;
const VIDEO_CONTROLS_PIXELS = 72;

const isOurs = (address) => address?.startsWith("/");
const remark = (...content) => h("p.remark", { role: "status" }, content);

/** Why the server sends a preview in place of the original, if it does. */
async function previewCause({ full }) {
  if (!isOurs(full)) return null;
  const response = await fetch(full, { headers: { Range: "bytes=0-0" } }).catch(() => null);
  response?.body.cancel();
  return response?.headers.get("Eventlens-Preview");
}

function still(item) {
  const onload = async ({ target }) => {
    // A large original is scaled down too, but never this far.
    const isSmall = target.naturalWidth < item.width && target.naturalWidth <= 400;
    const cause = isSmall && (await previewCause(item));
    if (cause) element.append(remark(`This is a small preview. ${cause}`));
  };
  const missing = "This picture is no longer available";
  const image = picture([item.full, item.thumb], { alt: wordsOf(item), missing, onload });
  const element = h("div.shown", {}, image);
  return element;
}

function video(item, autoplay) {
  async function giveUp() {
    player.pause();
    const cause = await previewCause(item);
    const link = h("a", { href: item.full, download: item.file, rel: "noreferrer" }, "Get the file");
    const refusal = isOurs(item.full)
      ? "This browser can't play this kind of video. "
      : "The video's site does not send it, or this browser can't play it. ";
    fill(
      element,
      item.thumb ? picture([item.thumb], { alt: "A frame of the video" }) : placeholder(),
      cause ? remark(`This video can't be played. ${cause}`) : remark(refusal, link),
    );
  }
  const player = h("video", {
    src: item.full,
    poster: item.thumb,
    controls: true,
    autoplay,
    playsinline: true,
    onerror: giveUp,
    // A browser that lacks the picture's codec may play the sound alone.
    onloadeddata: () => item.width && !player.videoWidth && giveUp(),
  });
  const element = h("div.shown", {}, player);
  return element;
}

export function stage(item, autoplay) {
  if (item.kind === "video" && item.full) return video(item, autoplay);
  if (item.full || item.thumb) return still(item);
  return h(
    "blockquote",
    { dir: "auto", tabindex: "0" },
    wordsOf(item) || placeholder("The collection holds no picture for this item"),
  );
}

/** Listeners that call `step` with 1 or -1 when one finger swipes sideways. */
export function swipes(step) {
  let start;
  return {
    onpointerdown: ({ pointerType, isPrimary, target, clientX, clientY }) => {
      const fromBottom = target.getBoundingClientRect().bottom - clientY;
      const seeks = target.matches("video") && fromBottom < VIDEO_CONTROLS_PIXELS;
      start = pointerType === "touch" && isPrimary && !seeks && [clientX, clientY];
    },
    onpointerup: ({ clientX, clientY }) => {
      if (!start) return;
      const [across, down] = [start[0] - clientX, start[1] - clientY];
      start = null;
      if (Math.abs(across) > Math.max(SWIPE_PIXELS, Math.abs(down))) step(Math.sign(across));
    },
  };
}
