// How a request was read: a chip for each parameter of its steps. Changing one runs the step again.

import { get } from "./api.js";
import { button, fill, form, h } from "./dom.js";
import { labelOf } from "./marks.js";
import { blamed, brief, inWords, offersOf, parameterFields, schemaOf, titleOf } from "./parameters.js";
import { plainDates } from "./times.js";

const MOST_STEPS = 3;
const NAMING_CHANNELS = ["of", "where", "against", "weight", "channel", "channels"];

/** A request's instant is stored as the minute that it begins. @param {string} range */
function asInstant(range) {
  const [, start, end] = range.match(/^([\d-]{10} \d\d:\d\d) to ([\d-]{10} \d\d:\d\d)$/) ?? [];
  return Date.parse(`${end}Z`) - Date.parse(`${start}Z`) === 60_000 ? start : range;
}

/** The values that a step ran on, less those that came from other steps. @param {StepView} step @returns {Values} */
function ownValues({ plan, result }) {
  const fixed = Object.entries(result?.bound ?? {}).filter(([name]) => !plan.bind?.[name]?.includes("${"));
  return { ...plan.parameters, ...Object.fromEntries(fixed) };
}

/**
 * A new turn of the step with these values, whose request says what has changed.
 * @param {ThreadControls} thread @param {number} turn @param {string} key @param {Schema} schema @param {Values} before @param {Values} after
 */
export function runAgain(thread, turn, key, schema, before, after) {
  const shown = (/** @type {Values} */ values, /** @type {string} */ name) =>
    brief(values[name] ?? schema.properties?.[name]?.default);
  const changed = Object.keys({ ...before, ...after }).filter((name) => shown(before, name) !== shown(after, name));
  const phrases = changed.map((name) => {
    const title = titleOf(schema, name).toLowerCase();
    return shown(after, name) ? `set ${title} to ${shown(after, name)}` : `clear ${title}`;
  });
  const text = (phrases.join(", ") || "run it again").replace(/^./, (first) => first.toUpperCase());
  // A value that a routine gave would stay if it were only left out.
  const emptied = changed.map((name) => [name, after[name] ?? schema.properties?.[name]?.default ?? null]);
  const parameters = { ...after, ...Object.fromEntries(emptied) };
  return thread.send({ route: `turns/${turn}/rerun`, body: { key, parameters, text }, shown: text });
}

/** @param {ThreadControls} thread @returns {(start: string) => Promise<string[]>} */
export const namesIn = (thread) => (start) => get("completions", { start, thread: thread.id });

/** @param {ThreadControls} thread @param {TurnView} turn @param {StepView} step @param {Schema} schema @param {boolean} isNamed */
function stepChips(thread, { number: turn, blocks }, step, schema, isNamed) {
  const about = Object.assign({}, ...blocks.map((block) => block.result?.about));
  const [given, editor] = [ownValues(step), h("div", { class: "editor" })];
  const names = Object.keys(schema.properties ?? {}).filter((name) => name in given || !step.plan.bind?.[name]);
  const mistake = blamed(step.result?.error ?? "", names);

  /** @param {string} name @param {HTMLElement} opener */
  function edit(name, opener) {
    const fields = parameterFields(schema, given, namesIn(thread), [name]);
    function close() {
      fill(editor);
      opener.focus();
    }
    /** @param {Values} values */
    const run = (values) =>
      runAgain(thread, turn, step.plan.context_key, schema, given, values).then(() => fill(editor), fields.blame);
    const isList = schema.properties?.[name]?.type === "array";
    const offers = offersOf(schema, name).map((value) =>
      button(inWords(brief(value)), () => run({ ...given, [name]: isList ? [value] : value }), "chip"),
    );
    const offered = offers.length > 0 && h("div", { class: "chips" }, ...offers);
    const element = form("Run again", () => run(fields.read()), fields.element, offered);
    element.querySelector(".actions")?.append(button("Cancel", close, "quiet"));
    element.addEventListener("keydown", (event) => event.key === "Escape" && close());
    fill(editor, element);
    if (mistake?.name === name) fields.show(name, mistake.text);
    fields.focus(name);
  }
  /** @param {string} name */
  function chip(name) {
    const value = brief(given[name]) || "?";
    const isOffered = offersOf(schema, name).some((one) => value.includes(String(one)));
    const shown = [given[name]].flat().map((one) => {
      if (NAMING_CHANNELS.includes(name)) return labelOf(brief(one), about);
      return isOffered ? inWords(brief(one)) : plainDates(asInstant(brief(one)));
    });
    const words = [h("small", {}, titleOf(schema, name)), " ", h("span", {}, shown.join(", ") || value)];
    const kind = { class: mistake?.name === name ? "chip wrong" : "chip", title: value };
    if (!thread.canChange) return h("span", kind, ...words);
    /** @type {HTMLElement} */
    const element = h("button", { ...kind, type: "button", onclick: () => edit(name, element) }, ...words);
    return element;
  }
  const set = names.filter((name) => brief(given[name]) || mistake?.name === name);
  const unset = names.filter((name) => !set.includes(name));
  // A menu of buttons, since a list would choose at the first arrow key.
  /** @type {HTMLElement} */
  const add = button(
    "+ Add",
    () => {
      const choices = unset.map((name) => button(titleOf(schema, name), () => edit(name, add), "chip"));
      fill(editor, !editor.querySelector(":scope > .chips") && h("div", { class: "chips" }, ...choices));
    },
    "chip add",
  );
  const name = isNamed && h("small", {}, inWords(step.plan.capability));
  return [h("div", { class: "chips" }, name, ...set.map(chip), thread.canChange && unset.length > 0 && add), editor];
}

/** A long plan has none: its steps say more than so many chips would. @param {ThreadControls} thread @param {TurnView} turn */
export function chipsElement(thread, turn) {
  const steps = turn.steps.filter((step) => !step.plan.for_each && Object.values(ownValues(step)).some(brief));
  if (!steps.length || steps.length > MOST_STEPS || turn.status === "needs_input") return null;
  const element = h("div", { class: "reading", role: "group", "aria-label": "How it was read" });
  Promise.all(steps.map((step) => schemaOf(step.plan.capability))).then((schemas) => {
    const rows = steps.flatMap((step, at) => {
      const schema = schemas[at];
      return schema ? stepChips(thread, turn, step, schema, steps.length > 1) : [];
    });
    fill(element, ...rows).hidden = !rows.length;
  });
  return element;
}
