// A long list of items, which loads page by page.

import { get } from "../core/api.js";
import { clamp } from "../core/dom.js";
import { endless } from "./paging.js";
import { catchUp } from "./place.js";
import { region } from "./states.js";

const PAGE = 60;
const LARGEST_PAGE = 1000;

/**
 * `start(items)` gives `{element, append}` to show them in, and `nothing()` stands in for none.
 * `onList` gets each new `{items, total, more, keys}`. `refresh` keeps the list as long as it was.
 * The answer's `field` holds the items.
 */
export function pagedItems(path, start, nothing, onList, field = "items") {
  let list;
  let wanted = 0;
  const shown = region(async ({ [field]: items, total }, parameters) => {
    const page = async (offset, limit) => (await get(path, { ...parameters, offset, limit }))[field];
    const rows = start(items);
    const fetchPage = (offset) => page(offset, clamp(wanted - offset, PAGE, LARGEST_PAGE));
    const foot = endless(items, total, fetchPage, rows.append);
    async function keys() {
      const length = Math.ceil(total / LARGEST_PAGE);
      const pages = Array.from({ length }, (_, n) => page(n * LARGEST_PAGE, LARGEST_PAGE));
      return (await Promise.all(pages)).flat().map(({ key }) => key);
    }
    list = { items, total, more: foot.more, keys };
    await catchUp(list, wanted);
    wanted = 0;
    onList(list);
    return total ? [rows.element, foot.element] : nothing();
  }, 4);
  return {
    element: shown.element,
    load: (parameters) => shown.load(path, { ...parameters, limit: PAGE }),
    refresh() {
      wanted = list?.items.length ?? 0;
      return shown.reload();
    },
  };
}
