// The dialog that finds the event or story to merge with, or to move to.

import { get } from "../core/api.js";
import { debounce, h } from "../core/dom.js";
import { DAY, dotted, settingOf, sizeOf, titleOf, toIso, toTime } from "../core/format.js";
import { dialog } from "./editing.js";
import { nounOf } from "./filters.js";
import { picture } from "./media.js";
import { endless } from "./paging.js";
import { region } from "./states.js";

const PAGE = 20;
const NEAR_DAYS = 3;

const day = (time, days) => time && toIso(toTime(time) + days * DAY).slice(0, 10);

/**
 * Offers those of the days around `near`, which is `{start, end}`, or those that words, a date or
 * an id find. `near`'s own id and story are left out. `choose(id, dialog)` takes the answer.
 */
export function askForOther(title, level, near, choose, ...more) {
  const noun = nounOf({ level });
  const isOther = ({ id }) => id !== near.id && id !== near.story;

  function option(other) {
    const thumb = other.covers.find((item) => item.thumb)?.thumb;
    return h(
      "button.choice",
      { onclick: () => choose(other.id, element) },
      thumb && picture([thumb]),
      h(
        "span",
        {},
        h("b", { dir: "auto" }, titleOf(other)),
        h("small", { dir: "auto" }, dotted(settingOf(other), sizeOf(other), `${noun} ${other.id}`)),
      ),
    );
  }

  const found = region(async (answer, parameters) => {
    const [, digits] = parameters.q?.match(/^(?:event |story )?[#s]?(\d{1,15})$/i) ?? [];
    const id = digits && `${level === "stories" ? "s" : ""}${digits}`;
    const named = id ? await get(`/edits/choices/${id}`).catch(() => []) : [];
    const options = (page) =>
      page.filter((other) => isOther(other) && other.id !== named[0]?.id).map(option);
    const list = h("div", {}, named.filter(isOther).map(option), options(answer[level]));
    const total = answer.estimated ? Infinity : answer.total;
    const fetchPage = async (offset) => (await get(`/${level}`, { ...parameters, offset }))[level];
    const foot = endless(answer[level], total, fetchPage, (page) => list.append(...options(page)));
    const none = parameters.q ? `No other ${noun} matches.` : `No other ${noun} in these days.`;
    found.element.scrollTop = 0;
    return list.firstChild ? [list, foot.element] : h("p.muted", { role: "status" }, none);
  });
  const around = { from: day(near.start, -NEAR_DAYS), to: day(near.end, NEAR_DAYS) };
  const search = (q) => found.load(`/${level}`, { all: true, limit: PAGE, ...(q ? { q } : around) });
  const oninput = debounce(() => search(input.value.trim()), 200);
  const placeholder = "Words, a date or an id";
  const input = h("input", { type: "search", autofocus: true, placeholder, oninput });
  const label = level === "events" ? "Find an event" : "Find a story";
  const element = dialog(title, h("label", {}, label, input), more, found.element);
  search("");
}
