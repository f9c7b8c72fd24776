// Round dates and times to label a time axis with.

import { DAY, dates } from "../core/format.js";

const MINUTE = 60_000;
const MONTH = 30.44 * DAY;
const STEPS = [
  ...[1, 5, 15, 30, 60, 180, 360, 720].map((minutes) => minutes * MINUTE),
  ...[1, 2, 7, 14].map((days) => days * DAY),
  ...[1, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 6000, 60_000].map((months) => months * MONTH),
];
const clock = dates({ hour: "2-digit", minute: "2-digit" });
const day = dates({ day: "numeric", month: "short" });
const month = dates({ month: "short", year: "numeric" });
const year = dates({ year: "numeric" });

export function ticks(start, end, most) {
  const step = STEPS.find((each) => (end - start) / each <= most) ?? STEPS.at(-1);
  const found = [];
  if (step < MONTH) {
    for (let time = Math.ceil(start / step) * step; time <= end; time += step) {
      found.push({ time, label: (time % DAY ? clock : day).format(time) });
    }
    return found;
  }
  const months = Math.round(step / MONTH);
  const first = Math.floor((new Date(start).getUTCFullYear() * 12) / months) * months;
  for (
    let index = first, time;
    (time = new Date(0).setUTCFullYear(0, index)) <= end;
    index += months
  ) {
    if (time >= start) found.push({ time, label: (months < 12 ? month : year).format(time) });
  }
  return found;
}
