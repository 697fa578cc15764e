// A finished turn.

import { get, threadPath } from "./api.js";
import { blockElements, prose } from "./blocks.js";
import { pin } from "./boards.js";
import { chartsElement } from "./charts.js";
import { chipsElement } from "./chips.js";
import { badge, button, dialog, h } from "./dom.js";
import { foldedPlan, planElement } from "./plan.js";
import { copy, smallPlot } from "./result.js";
import { me } from "./session.js";
import { openStep } from "./step.js";
import { plainDates, showTime, timeElement } from "./times.js";

/** @param {string} request @param {string} [who] */
export const requestElement = (request, who) =>
  h("h2", { class: "request" }, !!who && who !== me.name && h("small", {}, who), request);

/** @param {ThreadControls} thread @param {Artifact} file */
function fileElement(thread, file) {
  const href = `${threadPath(thread.id)}/artifacts/${file.digest}`;
  function open() {
    dialog(file.name, h("iframe", { src: `${href}?inline=true`, title: file.name, sandbox: "" })).classList.add("wide");
  }
  const opener = file.media_type.startsWith("text/html") && button("Open report", open, "primary");
  return h("p", { class: "file" }, opener, h("a", { href, download: file.name }, `Download ${file.name}`));
}

/** @param {Decision} decision */
const verdictOf = ({ approved, by, id }) => (approved ? "approved" : by || !id ? "rejected" : "expired");

/** What expired is stored as rejected, though nobody rejected it; and what was stopped as failed. @param {TurnView} turn */
export function markExpired(turn) {
  const expired = new Set(turn.decisions.filter((one) => verdictOf(one) === "expired").map((one) => one.step));
  for (const result of turn.steps.flatMap(({ result }) => (result ? [...(result.elements ?? []), result] : []))) {
    const isExpired = expired.has(result.context_key) || result.elements?.every((one) => one.status !== "rejected");
    if (result.status === "rejected" && isExpired) result.status = "expired";
    const isCutOff = result.status === "failed" && result.error?.includes("its outcome is unknown");
    if (isCutOff && turn.status === "cancelled") result.status = "stopped";
  }
}

/** @param {Decision} decision */
function decisionElement(decision) {
  const { capability, by, time, reason } = decision;
  const words = ` ${capability || "the plan"}${by ? `, by ${by.name}` : ""} at ${showTime(time)}${reason ? `: “${reason}”` : ""}`;
  return h("p", { class: "decision" }, badge(verdictOf(decision)), words);
}

/** The figures of a first line each open the step that gave them. @param {string} line @param {TurnView} turn @param {(step: StepView) => unknown} open */
function withSources(line, turn, open) {
  return line.split(/((?<![\w.:/`-])-?\d+(?:\.\d+)?(?![\w:/`-]|\.\d))/).flatMap((part, at) => {
    const source = at % 2 ? turn.steps.findLast((step) => step.figures.includes(part)) : undefined;
    if (!source) return prose(part);
    const figure = button(part, () => open(source), "figure");
    figure.title = `From ${source.plan.capability}: show how`;
    return [figure];
  });
}

/** @param {ThreadControls} thread @param {TurnView} turn */
export function turnElement(thread, turn) {
  markExpired(turn);
  /** @param {StepView} step */
  const open = (step) => openStep(thread, turn.number, step);
  const undrawn = new Set(turn.steps.filter((step) => step.has_charts).map((step) => step.plan.context_key));
  /** A lone figure has a small plot, and whatever has more to show has the full one. @param {Block} block @param {ResultView} view */
  function beside({ step: key }, view) {
    const step = turn.steps.find(({ plan }) => plan.context_key === key);
    const explain = step && (() => open(step));
    const isSummary = view.figures.length < 5 && (view.tables.length > 0 || view.figures.length > 2);
    const hasMore = !!view.drawing || view.events.length > 0 || isSummary;
    if (hasMore && undrawn.delete(key))
      return { explain, chart: chartsElement(thread, turn.number, key, !view.drawing) };
    const load = async () => (await get(`${threadPath(thread.id)}/turns/${turn.number}/charts`, { key }))[0]?.lines[0];
    return { explain, small: undrawn.has(key) && view.figures.length === 1 ? smallPlot(load) : undefined };
  }
  const hasErrors = turn.steps.some(({ result }) => result?.error);
  const blocks = turn.blocks.map((one) =>
    hasErrors && one.kind === "text" ? { ...one, text: plainDates(one.text) } : one,
  );
  const answer = h(
    "div",
    { class: "answer", "data-status": turn.status },
    ...blockElements(blocks, {
      lead: (line) => (turn.status === "answered" ? withSources(line, turn, open) : prose(line)),
      result: beside,
    }),
  );
  // The steps fold away with the method, unless they say where it went wrong.
  const showsSteps = turn.status !== "answered" && !(turn.status === "failed" && turn.steps.length === 1);
  const [steps, method] = [planElement(turn.steps, open), [...answer.querySelectorAll(".method")].at(-1)];
  const files = turn.files.map((file) => fileElement(thread, file));
  if (method) method.before(...files);
  else answer.append(...files);
  const isFolded = !!steps && !!method && !showsSteps;
  if (isFolded) method.append(steps);
  const plot = button(
    "Plot",
    () => {
      const charts = [...undrawn].map((key) => chartsElement(thread, turn.number, key));
      if (method) method.before(...charts);
      else answer.append(...charts);
      plot.remove();
      charts.at(-1)?.scrollIntoView({ block: "nearest" });
    },
    "quiet",
  );
  const reply = (/** @type {string} */ text) => thread.send({ route: "turns", body: { text }, shown: text });
  const choices = turn.choices.map((text) => button(text, () => reply(text)));
  for (const choice of choices) choice.disabled = !thread.canChange;
  const tools = [
    undrawn.size > 0 && plot,
    me.role !== "viewer" &&
      turn.status === "answered" &&
      turn.steps.length > 0 &&
      button("Pin", () => pin(thread.id, turn.number), "quiet"),
    button("Copy", () => copy(turn.answer), "quiet"),
    me.role !== "viewer" && button("Fork from here", () => thread.forkAt(turn.number), "quiet"),
  ];
  return h(
    "article",
    { class: "turn", "data-turn": String(turn.number) },
    requestElement(turn.request, turn.asked_by),
    h(
      "div",
      { class: "card" },
      chipsElement(thread, turn),
      answer,
      choices.length > 0 && h("div", { class: "choices" }, ...choices),
      ...turn.decisions.slice(-20).map(decisionElement),
      !isFolded && (showsSteps ? steps : foldedPlan(turn.steps, open)),
    ),
    h(
      "div",
      { class: "tools" },
      h("span", {}, turn.status !== "answered" && badge(turn.status), " ", timeElement(turn.time)),
      ...tools,
    ),
  );
}
