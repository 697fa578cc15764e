// A turn's steps, with their states, times, conditions and loops.

import { badge, button, h, plural } from "./dom.js";
import { brief, inWords } from "./parameters.js";
import { plainDates, showSeconds } from "./times.js";

const MOST_ELEMENTS = 100;

/** What a step was given. A text speaks for itself, and any other value needs its name. @param {StepView} step */
function givenIn({ plan, result }) {
  const values = Object.entries({ ...plan.parameters, ...result?.bound }).filter(([, value]) => brief(value));
  const isText = (/** @type {unknown} */ value) => typeof [value].flat()[0] === "string";
  return values.map(([name, value]) => (isText(value) ? brief(value) : `${inWords(name)} ${brief(value)}`)).join(" · ");
}

/** @param {StepResult[]} elements */
function loopElement(elements) {
  const states = [...new Set(elements.map((one) => one.status))];
  const counts = states.map((state) => `${elements.filter((one) => one.status === state).length} ${state}`);
  const items = elements
    .slice(0, MOST_ELEMENTS)
    .map((one) => h("li", {}, badge(one.status), ` ${one.context_key} ${plainDates(one.error ?? "")}`));
  return h(
    "details",
    {},
    h("summary", {}, `${plural(elements.length, "element")}: ${counts.join(", ")}`),
    h("ul", {}, ...items),
  );
}

/** @param {StepView} step @param {((step: StepView) => unknown) | null} open */
function stepElement(step, open) {
  const { plan, result, seconds } = step;
  const rules = [
    ["for each", plan.for_each],
    ["when", plan.when],
  ];
  const name = open ? button(plan.capability, () => open(step), "link") : h("strong", {}, plan.capability);
  return h(
    "li",
    {},
    h(
      "div",
      { class: "step" },
      badge(result?.status ?? "planned"),
      name,
      h("span", { class: "given" }, plainDates(givenIn(step))),
      !!seconds && h("span", {}, showSeconds(seconds)),
    ),
    ...rules.map(([word, text]) => !!text && h("p", {}, `${word} `, h("code", {}, text))),
    !!result?.error && h("p", {}, plainDates(result.error)),
    !!result?.elements?.length && loopElement(result.elements),
  );
}

/** @param {StepView[]} steps @param {((step: StepView) => unknown) | null} open */
export const planElement = (steps, open) =>
  steps.length > 0 &&
  h("ol", { class: "plan", "aria-label": "Steps" }, ...steps.map((step) => stepElement(step, open)));

/** @type {(...given: Parameters<typeof planElement>) => Child} */
export const foldedPlan = (steps, open) =>
  steps.length > 0 &&
  h("details", { class: "method" }, h("summary", {}, plural(steps.length, "step")), planElement(steps, open));
