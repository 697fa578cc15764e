// Alerts: their screen, the form for a new one, and their count in the sidebar.

import { call, get } from "./api.js";
import { ask, button, fill, h } from "./dom.js";
import { prose, remark } from "./marks.js";
import { parameterFields } from "./parameters.js";
import { plotElement } from "./plot.js";
import { hasRole } from "./session.js";
import {
  card,
  changed,
  currentScreen,
  pathOf,
  previewedForm,
  routineChooser,
  stateElement,
  usualActions,
  whoseAndWhere,
} from "./standing.js";
import { showTime } from "./times.js";

const RECOUNT = 5000;
/** The most urgent first. @type {Record<string, [Level, string]>} */
const STATES = {
  firing: ["alarm", "firing"],
  failing: ["warning", "failing source"],
  no_data: ["warning", "no data"],
  stopped: ["warning", "stopped"],
  pending: ["", "pending"],
  new: ["", "not checked yet"],
  ok: ["fine", "fine"],
};
const BAD = ["firing", "failing", "no_data"];
/** @type {Schema} */
const RULE = {
  required: ["name", "where"],
  properties: {
    name: { title: "Name", type: "string" },
    where: {
      title: "Condition",
      type: "string",
      description: "Such as pressure > 5, the data stops, or anything unusual",
      examples: ["the data stops", "anything unusual"],
    },
    pending: { title: "Pending time", type: "string", description: "How long it must hold first, such as 10min" },
    deadband: { title: "Deadband", type: "number", description: "How far the value must come back to end it" },
    no_data_after: { title: "No data after", type: "string", description: "By default three intervals, or a minute" },
  },
};

/** @param {string} length As in ISO 8601, such as PT1H30M. */
function lasting(length) {
  const parts = [...length.matchAll(/([\d.]+)([DHMS])/g)].filter(([, count]) => Number(count));
  const words = parts.map(([, count, unit]) => `${count} ${unit === "M" ? "min" : unit.toLowerCase()}`);
  return words.length ? `, for ${words.join(" ")}` : "";
}

/** @param {Alert} alert */
function silence({ name }) {
  const until = { title: "Until", type: "string", examples: ["1h", "8h", "6:00", "Monday 6:00"] };
  const description = "A length such as 2h, or a time such as 6:00. It is still checked, and still shown.";
  const fields = parameterFields({ properties: { until: { ...until, description } } }, { until: "1h" });
  const submit = () => call("POST", `${pathOf("alerts", name)}/silence`, fields.read()).then(changed);
  ask(`Silence ${name}`, "Silence", submit, fields.element);
  fields.focus("until");
}

/** @param {Occurrence} entry */
function entryParts({ kind, start, end, text, member }) {
  const [level, words] = STATES[kind] ?? (kind === "episode" ? ["alarm", "fired"] : ["", kind]);
  const span = !end ? `Since ${showTime(start)}` : showTime(start) + (end === start ? "" : ` to ${showTime(end)}`);
  return [stateElement(level, words), h("span", {}, `${member} ${text}`), h("small", {}, span)];
}

/** @param {Alert} alert */
function alertCard(alert) {
  const { name, state, detail, raised, acknowledged, silenced, run } = alert;
  /** @param {string} action @param {Values} [body] */
  const post = (action, body) => call("POST", `${pathOf("alerts", name)}/${action}`, body).then(changed);
  const isUnseen = !acknowledged && (!!raised || BAD.includes(state));
  const answers = [
    isUnseen && button("Acknowledge", () => post("ack")),
    silenced
      ? button("End the silence", () => post("silence", { until: "0" }), "quiet")
      : button("Silence", () => silence(alert), "quiet"),
  ];
  const remarks = [
    detail,
    raised && !BAD.includes(state) && `Its last bad news was at ${showTime(raised)}.`,
    acknowledged && `Acknowledged by ${acknowledged.by} at ${showTime(acknowledged.time)}.`,
    silenced?.until && `Silenced by ${silenced.by} until ${showTime(silenced.until)}.`,
  ];
  return card(
    ...STATES[state],
    name,
    [...(hasRole("operator") ? answers : []), ...usualActions("alerts", alert, entryParts)],
    h("p", {}, `When ${alert.meaning}${lasting(alert.pending)}.`),
    ...remarks.map((text) => !!text && h("p", { class: "news" }, ...prose(text))),
    h("small", {}, whoseAndWhere(alert), run && ` It runs ${run.name}.`),
  );
}

/** @param {Chart} chart */
function trialPlot(chart) {
  const plot = plotElement(({ stretch = null }) => plot.show(chart, { stretch }));
  plot.show(chart, { stretch: null });
  return h("figure", { class: "chart" }, ...plot.elements);
}

async function newAlert() {
  const fields = parameterFields(RULE, {}, (start) => get("completions", { start }));
  const cause = await get("capability", { name: "what_changed" }).catch(() => null);
  const routine = await routineChooser("When it fires, run", "Nothing", cause ? [cause] : [], ["during", "at"]);
  function read() {
    const [rule, { name, parameters }] = [fields.read(), routine.read()];
    if (!rule.name) throw fields.show("name", "Give it a name.");
    if (!rule.where) throw fields.show("where", "Say what to watch for.");
    return { ...rule, name: String(rule.name).trim(), run: name || null, parameters };
  }
  /** @param {Values} body */
  async function preview(body) {
    /** @type {AlertTrial} */
    const { meaning, verdict, notes, charts } = await call("POST", "alert-trials", body).catch(fields.blame);
    return [
      h("p", {}, ...prose(meaning)),
      h("p", { class: "verdict", role: "status" }, verdict),
      ...notes.map((note) => remark("warning", "", note)),
      ...charts.map(trialPlot),
    ];
  }
  await previewedForm("alerts", "New alert", "Try it on the past", read, preview, fields.element, ...routine.elements);
}

/** @returns {View} */
export function alertsScreen() {
  const order = (/** @type {Alert} */ one) => Object.keys(STATES).indexOf(one.state);
  const nothing = "There are no alerts. An alert watches a condition from now on. It is no safety system.";
  return currentScreen("Alerts", hasRole("operator") && button("New alert", newAlert), nothing, async () => {
    /** @type {Alert[]} */
    const alerts = await get("alerts");
    countAlerts(true);
    return alerts.sort((a, b) => order(a) - order(b)).map((one) => [one.id, alertCard(one)]);
  });
}

export const alertCount = h("span", { class: "counts" });
let counted = Number.NEGATIVE_INFINITY;

/** @param {{states: Record<string, number>}} upkeep */
function recount({ states: { firing = 0, failing = 0, no_data = 0, stopped = 0 } }) {
  const unknown = failing + no_data + stopped;
  fill(
    alertCount,
    firing > 0 && h("span", { class: "count", "data-level": "alarm" }, `${firing} firing`),
    unknown > 0 && h("span", { class: "count", title: "No data, a failing source, or stopped" }, `${unknown} unknown`),
  );
}

export function countAlerts(atOnce = false) {
  if (!atOnce && performance.now() - counted < RECOUNT) return;
  counted = performance.now();
  get("upkeep").then(recount, () => {}); // the banner says if the server is away
}
