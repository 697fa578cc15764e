// Times in the project's zone, which is the one that requests and answers use.

import { h } from "./dom.js";
import { me } from "./session.js";

const QUARTER_HOUR = 900_000;
/** @type {Map<number, number>} */
const offsets = new Map();
/** @type {Intl.DateTimeFormat | undefined} */
let clock;

/** How far the zone's clocks are ahead of UTC. @param {number} instant */
function offsetAt(instant) {
  const slot = Math.floor(instant / QUARTER_HOUR);
  if (!offsets.has(slot)) {
    clock ??= new Intl.DateTimeFormat("en", { timeZone: me.zone, timeZoneName: "longOffset" });
    const [, sign = "+", hours = 0, minutes = 0] =
      clock.format(slot * QUARTER_HOUR).match(/GMT([+-])(\d+):(\d+)/) ?? [];
    offsets.set(slot, Number(`${sign}1`) * (60 * Number(hours) + Number(minutes)) * 60_000);
  }
  return offsets.get(slot) ?? 0;
}

/** What the zone's clocks show, as `2025-06-17 14:00:00.000`. @param {number} instant */
export const clockTime = (instant) =>
  new Date(instant + offsetAt(instant)).toISOString().slice(0, -1).replace("T", " ");

/** The reverse of `clockTime`. @param {string} text */
export function instantOf(text) {
  const [day, time = "00"] = text.split(" ");
  const shown = Date.parse(`${day}T${time.length < 3 ? `${time}:00` : time}Z`);
  return shown - offsetAt(shown - offsetAt(shown));
}

/** `2025-06-17 14:00` in a text becomes “17 Jun 2025, 14:00”. What is no date, or is code, stays. @param {string} text */
export const plainDates = (text) =>
  text.replace(/(?<![\w`./-])(\d{4}-\d\d-\d\d)(?![\w`/-]|\.\w)(?=( \d\d:)?)/g, (whole, day, time) =>
    new Date(day).toJSON()?.startsWith(day)
      ? new Date(day).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" }) + (time ? "," : "")
      : whole,
  );

/** Such as “17 Jun 2025, 14:00 UTC”. @param {string} iso */
export function showTime(iso, withSeconds = false) {
  const [day, time] = clockTime(Date.parse(iso)).split(" ");
  return `${plainDates(day)}, ${time.slice(0, withSeconds ? 8 : 5)} ${me.zone.replace("Etc/", "")}`;
}

/** @param {string} iso */
export const timeElement = (iso, withSeconds = false) => h("time", { datetime: iso }, showTime(iso, withSeconds));

/** The heading that a time goes under in a list: today, yesterday, the last week, or its month. @param {string} iso */
export function periodOf(iso) {
  const [then, today] = [Date.parse(iso), Date.now()].map((instant) => new Date(clockTime(instant).slice(0, 10)));
  const days = (today.getTime() - then.getTime()) / (96 * QUARTER_HOUR);
  if (days < 7) return ["Today", "Yesterday"][Math.max(days, 0)] ?? "Last 7 days";
  return then.toLocaleDateString("en-GB", { month: "long", year: "numeric", timeZone: "UTC" });
}

/** @param {number} seconds */
export const showSeconds = (seconds) => (seconds < 1 ? `${Math.round(1000 * seconds)} ms` : `${seconds.toFixed(1)} s`);
