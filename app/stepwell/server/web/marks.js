// How a result marks its words: levels, names and code.

import { h } from "./dom.js";

const SIGNS = { fine: "✓", warning: "!", alarm: "✕" };
const LONGEST_LABEL = 30;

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

/**
 * A channel's name for people: its description, if that is short and its own, or else the name with spaces.
 * In a longer text, each name is replaced that is not an ordinary word already.
 * @param {string} text @param {Record<string, string>} [about] Descriptions, by name. @returns {string}
 */
export function labelOf(text, about = {}) {
  const own = Object.hasOwn(about, text) ? about[text] : "";
  const isShared = Object.values(about).filter((one) => one === own).length > 1;
  if (own && own.length <= LONGEST_LABEL && !isShared) return own;
  if (/^\p{L}[\p{L}\d]*(_[\p{L}\d]+)+$/u.test(text)) return text.replaceAll("_", " ");
  return text.replace(/[\p{L}\w]+([:.][\p{L}\w]+)*/gu, (word) =>
    word === text || /^(\p{L}+|[\d:.]+)$/u.test(word) ? word : labelOf(word, about),
  );
}

/** The label, with the exact text as its tooltip. @param {string} text @param {Record<string, string>} [about] */
export function labelled(text, about) {
  const label = labelOf(text, about);
  return h("span", { title: label === text ? undefined : text }, ...breakable(label));
}

/** Where there is room, a channel goes by its description, with its name beside that. @param {string} text @param {Record<string, string>} about */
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
