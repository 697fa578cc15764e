// One step in a dialog: what it took, what it gave, where that came from, and a form to run it again.

import { get, threadPath } from "./api.js";
import { blockElements } from "./blocks.js";
import { namesIn, runAgain } from "./chips.js";
import { badge, definitions, dialog, field, form, h, problem } from "./dom.js";
import { blamed, brief, parameterFields, titleOf } from "./parameters.js";
import { plainDates, showSeconds } from "./times.js";

/** @param {string} title @param {Child[]} children */
const section = (title, ...children) => children.length > 0 && h("section", {}, h("h3", {}, title), ...children);

/** @param {Record<string, Block[]>} contexts */
const contextElements = (contexts) =>
  Object.entries(contexts).map(([name, blocks]) =>
    h("div", { class: "answer" }, h("code", {}, name), ...blockElements(blocks)),
  );

/** @param {Origin} origin */
function originElement({ context, depth, turn, capability, request, note }) {
  const how = note ?? `made by ${capability} in turn ${turn}${request ? `, for “${request}”` : ""}`;
  return h("li", {}, "↳ ".repeat(Math.min(depth, 6)), h("code", {}, context), `: ${how}`);
}

/**
 * @param {ThreadControls} thread @param {number} turn @param {StepView} view @param {Schema | null} schema
 * @param {StepDetails["editable"]} step @param {() => void} onSent
 */
function changeForm(thread, turn, { plan: { context_key: key }, result }, schema, step, onSent) {
  const note =
    step.runs.length > 1 &&
    h("p", { class: "muted" }, `This runs ${step.runs.join(", then ")}. Whatever needs approval asks again.`);
  if (!schema) {
    const words = h("input", { value: step.objective ?? "" });
    const body = () => ({ key, parameters: step.parameters, objective: words.value || null });
    const submit = () => thread.send({ route: `turns/${turn}/rerun`, body: body(), shown: words.value || key });
    return form("Run again", () => submit().then(onSent), field("What to do", words), note);
  }
  const open = Object.keys(schema.properties ?? {}).filter((name) => !step.bound.includes(name));
  const fields = parameterFields(schema, step.parameters, namesIn(thread), open);
  const mistake = blamed(result?.error ?? "", open);
  if (mistake) fields.show(mistake.name, mistake.text);
  const submit = () => runAgain(thread, turn, key, schema, step.parameters, fields.read()).then(onSent, fields.blame);
  return form("Run again", submit, fields.element, note);
}

/** @param {ThreadControls} thread @param {number} turn @param {StepView} step */
export async function openStep(thread, turn, step) {
  const { plan, result, seconds } = step;
  /** @type {StepDetails} */
  const details = await get(`${threadPath(thread.id)}/turns/${turn}/step`, { key: plan.context_key });
  /** The project may no longer have it. @param {string} name @returns {Promise<Capability | null>} */
  const described = (name) => get("capability", { name }).catch(() => null);
  const [capability, edited] = await Promise.all([plan.capability, details.editable.capability].map(described));
  const given = Object.entries(details.parameters).map(([name, value]) => {
    const source = plan.bind?.[name]?.includes("${") && h("small", {}, " from ", h("code", {}, plan.bind[name]));
    return /** @type {[string, Child]} */ ([
      titleOf(capability?.parameters ?? null, name),
      h("span", {}, brief(value), source),
    ]);
  });
  const close = () => element.close();
  const again =
    thread.canChange && edited && changeForm(thread, turn, step, edited.parameters, details.editable, close);
  const element = dialog(
    plan.capability,
    h(
      "p",
      { class: "muted" },
      badge(result?.status ?? "planned"),
      !!seconds && ` ${showSeconds(seconds)}`,
      ` · turn ${turn}`,
    ),
    capability && h("p", { class: "muted" }, capability.description),
    !!result?.error && problem(plainDates(result.error)),
    given.length > 0 && section("Parameters", definitions(given)),
    section("Inputs", ...contextElements(details.inputs)),
    section("Result", ...contextElements(details.outputs)),
    details.origins.length > 0 &&
      section("Where it came from", h("ul", { class: "origins" }, ...details.origins.map(originElement))),
    again && section("Change it and run again", again),
  );
  element.classList.add("side");
}
