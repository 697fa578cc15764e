// Choosing a stretch of time, and saying which it is.

import { ask, button, field, h } from "./dom.js";
import { me } from "./session.js";
import { clockTime, instantOf } from "./times.js";

const MINUTE = 60_000;

/** Out to whole minutes, or if it is short, seconds or milliseconds. @param {Stretch} stretch @returns {Stretch} */
export function rounded([start, end]) {
  const step = end - start > 30 * MINUTE ? MINUTE : end - start > 10_000 ? 1000 : 1;
  return [step * Math.floor(start / step), step * Math.ceil(Math.max(end, start + 1) / step)];
}

/** As a request can say it. @param {Stretch} stretch */
export function inWords([start, end]) {
  const ends = [Math.floor(start / 1000), Math.ceil(end / 1000)].map((seconds) => 1000 * seconds);
  const [from, to] = ends.map((x) => {
    const [day, time] = clockTime(x).split(" ");
    const date = new Date(day).toLocaleDateString("en-GB", { dateStyle: "long", timeZone: "UTC" });
    return `${date} ${time.slice(0, ends.some((one) => one % MINUTE) ? 8 : 5)}`;
  });
  return `from ${from} to ${to}`;
}

/** As people write it. With one instant, that time. @param {number} start */
export function showStretch(start, end = start) {
  const second = end > start && end - start <= 30 * MINUTE ? "2-digit" : undefined;
  const day = /** @type {const} */ ({ year: "numeric", month: "short", day: "numeric", timeZoneName: "short" });
  const format = new Intl.DateTimeFormat("en-GB", {
    timeZone: me.zone,
    ...day,
    hour: "2-digit",
    minute: "2-digit",
    second,
  });
  return format
    .formatRange(start, end)
    .replace(/\s/g, " ")
    .replace(/ (\S+)( – .* \1)$/, "$2"); // the zone once
}

/**
 * @param {Stretch | null} stretch What the fields start with.
 * @param {(stretch: Stretch) => unknown} choose
 * @param {[string, [string, () => unknown][]][]} offers Under each heading, some quick choices.
 */
export function pickTime(stretch, choose, offers) {
  const [from, to] = [0, 1].map((at) => {
    const value = stretch ? clockTime(stretch[at]).slice(0, 19).replace(" ", "T") : "";
    return h("input", {
      type: "datetime-local",
      step: "1",
      min: "1900-01-01T00:00",
      max: "2999-01-01T00:00",
      required: true,
      value,
    });
  });
  function submit() {
    const [start, end] = [from, to].map((input) => instantOf(input.value.replace("T", " ")));
    if (start >= end) throw new Error("The end must come after the start.");
    return choose([start, end]);
  }
  /** @param {[string, () => unknown]} offer */
  const quick = ([label, take]) =>
    button(label, () => {
      element.close();
      return take();
    });
  const zone = me.zone.replace("Etc/", "");
  const element = ask(
    "Time range",
    "Show",
    submit,
    ...offers.map(([title, own]) => h("fieldset", { class: "quick" }, h("legend", {}, title), ...own.map(quick))),
    h("div", { class: "pair" }, field(`From (${zone})`, from), field("To", to)),
  );
  element.querySelector("fieldset button")?.closest("button")?.focus();
}
