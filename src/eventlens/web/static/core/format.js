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
const BY_PRECISION = { year: dates({ year: "numeric" }), month: dates({ month: "long", year: "numeric" }), day };

export const when = (iso, precision) =>
  iso ? (BY_PRECISION[precision] ?? moment).format(toTime(iso)) : "Undated";

export const period = (start, end) => (end - start < 7 * DAY ? moment : day).formatRange(start, end);

export const number = (value) => value.toLocaleString(LOCALE);
export const short = new Intl.NumberFormat("en", { notation: "compact" }).format;

export const plural = (noun) => (noun === "person" ? "people" : `${noun}s`);
export const count = (value, noun) => `${number(value)} ${value === 1 ? noun : plural(noun)}`;
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

export const titleOf = (event) => event.what || event.name;
export const sizeOf = (event) =>
  dotted(count(event.items, event.noun), event.users && count(event.users, "person"));
export const wordsOf = (item) => item.title || item.description || "";

/** An event's name is "what · where · when": this is all but the first part. */
export function settingOf(event) {
  const prefix = `${titleOf(event)} · `;
  const rest = event.name.startsWith(prefix) ? event.name.slice(prefix.length) : event.place;
  return rest || when(event.start, "day");
}

/** A colour that stays with a name. */
export const hueOf = (text) =>
  [...String(text)].reduce((hue, letter) => (hue * 31 + letter.codePointAt(0) * 47) % 359, 7);
