// One rising event: its headline, place, age, curve and first post.

import { h, svg } from "../core/dom.js";
import { clock, count, dotted, duration, hueOf, number, titleOf } from "../core/format.js";
import { eventAddress } from "../core/router.js";

function curve(people, step) {
  const top = Math.max(1, ...people);
  const label = `People in each ${duration(step)}, oldest first: ${people.join(", ")}`;
  return svg(
    "svg.curve",
    { viewBox: `0 0 ${8 * people.length} 32`, role: "img", "aria-label": label },
    svg("title", {}, label),
    people.map((value, place) => {
      const height = 1 + (31 * value) / top;
      return svg("rect", { x: 8 * place, y: 32 - height, width: 6, height, rx: 1 });
    }),
  );
}

const usually = (usual) => (usual < 1 ? "usually none" : `usually ${number(Math.round(usual))}`);

/** A link that stays the same element while its event changes, so it can keep the focus. */
export const risingLink = (event) =>
  h("a.rising", { href: eventAddress(event.id), "--hue": hueOf(event.id) });

export function risingContent(event, step) {
  const { first, people, usual } = event;
  const headline = event.headline ?? titleOf(event);
  return [
    h("small.setting", {}, dotted(event.place, `began ${duration(event.age)} ago`)),
    h("h3", { dir: "auto", title: headline }, headline),
    h(
      "div.pace",
      {},
      curve(event.curve, step),
      h(
        "small",
        {},
        h("b", {}, count(people, "person")),
        h("span.muted", {}, `this hour, ${usually(usual)}`),
      ),
    ),
    first?.text &&
      h(
        "p.first",
        { title: first.text },
        h("small.muted", {}, dotted(`First ${event.noun}`, clock(first.time), first.user)),
        h("span", { dir: "auto" }, first.text),
      ),
  ];
}
