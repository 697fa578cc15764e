// How a result marks its words: levels, names and code.

import { h } from "./dom.js";

const SIGNS = { fine: "✓", warning: "!", alarm: "✕" };

/** A level shows by its sign as well as by its colour. @param {Level | undefined} level */
export const sign = (level) => !!level && h("span", { class: "sign", role: "img", "aria-label": level }, SIGNS[level]);

/** Text, with what stands in backticks as code. @param {string} text */
export const prose = (text) => text.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? h("code", {}, part) : part));

/** A long name breaks over lines only between its words. @param {string} text */
const breakable = (text) =>
  text.length < 24
    ? [text]
    : text.split(/(?<=[a-z][_:.])(?=[a-z])/i).flatMap((part, at) => (at ? [h("wbr"), part] : [part]));

/** What the keyboard reaches in a row whose click zooms the plot. @param {string} text */
export const zoomer = (text) => h("button", { type: "button", title: "Show it in the plot" }, text);

/** A channel goes by its description, with its name beside that. @param {string} text @param {Record<string, string>} about */
export const named = (text, about) =>
  Object.hasOwn(about, text) ? [about[text], " ", h("small", {}, ...breakable(text))] : breakable(text);

/** @param {Level} level @param {string} lead @param {string} text */
export const remark = (level, lead, text) =>
  h(
    "p",
    { class: "remark", "data-level": level },
    sign(level),
    h("span", {}, h("strong", {}, lead), " ", ...prose(text)),
  );
