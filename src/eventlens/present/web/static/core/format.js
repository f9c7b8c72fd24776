// Times are local wall-clock times with no zone. They are handled as UTC so that the browser's own
// zone never shifts them.

const LOCALE = "en-GB";
export const DAY = 86_400_000;
const DATE = { day: "numeric", month: "short", year: "numeric" };
const CLOCK = { hour: "2-digit", minute: "2-digit" };

export const toTime = (iso) => Date.parse(iso.includes("T") ? `${iso}Z` : iso);
export const toIso = (time) => new Date(time).toISOString().slice(0, 19);

export const dates = (options) => new Intl.DateTimeFormat(LOCALE, { timeZone: "UTC", ...options });
const day = dates(DATE);
const moment = dates({ ...DATE, ...CLOCK });
const BY_PRECISION = {
  year: dates({ year: "numeric" }),
  month: dates({ month: "long", year: "numeric" }),
  day,
};

export const when = (iso, precision) =>
  iso ? (BY_PRECISION[precision] ?? moment).format(toTime(iso)) : "Undated";

const clockTime = dates(CLOCK);
export const clock = (iso) => iso && clockTime.format(toTime(iso));

export function duration(seconds) {
  const minutes = Math.floor(seconds / 60);
  if (minutes < 1) return `${Math.max(0, Math.floor(seconds))} s`;
  if (minutes < 120) return `${minutes} min`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h` : `${Math.floor(minutes / 1440)} days`;
}

/** As the end of a range, a date without a time takes in its whole day. */
export const toEnd = (iso) => toTime(iso) + (iso.includes("T") ? 0 : DAY);

export function period(start, end) {
  const wholeDays = end > start && start % DAY === 0 && end % DAY === 0;
  return wholeDays || end - start >= 7 * DAY
    ? day.formatRange(start, end - 1)
    : moment.formatRange(start, end);
}

export const number = (value) => value.toLocaleString(LOCALE);
export const short = new Intl.NumberFormat("en", { notation: "compact" }).format;

export const plural = (noun) => ({ person: "people", story: "stories" })[noun] ?? `${noun}s`;
export const count = (value, noun) => `${number(value)} ${value === 1 ? noun : plural(noun)}`;
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** A story has all that an event has, and goes wherever one does. */
export const isStory = ({ id }) => typeof id === "string";

export const sizeOf = ({ events, items, noun, users }) =>
  dotted(
    events > 1 && count(events, "event"),
    count(items, noun),
    users && count(users, "person"),
  );
/** It judges a grouping of items, so a lone item has none, nor has a story of several events. */
export const confidenceOf = ({ confidence, items, events }) =>
  confidence != null && items > 1 && !(events > 1) && `Confidence ${Math.round(100 * confidence)}%`;
export const wordsOf = (item) => item.title || item.description || "";

/** A name is "what · where · when". With no words for the what, the next part is the title. */
function nameParts({ name, what }) {
  const rest = name.startsWith(what) ? name.slice(what.length).split(" · ").filter(Boolean) : [];
  return what === "Untitled" && rest.length ? rest : [what, ...rest];
}
export const titleOf = (event) => nameParts(event)[0];
/** Unless the title has said it. */
export const headlineOf = (event) => event.headline !== titleOf(event) && event.headline;
export const settingOf = (event) =>
  dotted(...nameParts(event).slice(1)).replace(/^undated$/, "Undated");

/** A colour that stays with a name. */
export const hueOf = (text) =>
  [...String(text)].reduce((hue, letter) => (hue * 31 + letter.codePointAt(0) * 47) % 359, 7);
