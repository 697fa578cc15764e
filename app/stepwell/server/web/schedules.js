// Schedules: their screen, and the form for a new one.

import { call, get, threadLink } from "./api.js";
import { button, h } from "./dom.js";
import { brief, inWords, parameterFields } from "./parameters.js";
import { hasRole } from "./session.js";
import {
  card,
  currentScreen,
  previewedForm,
  routineChooser,
  stateElement,
  usualActions,
  whoseAndWhere,
} from "./standing.js";
import { showTime } from "./times.js";

/** @type {Record<string, [Level, string]>} */
const OUTCOMES = {
  new: ["", "not run yet"],
  running: ["", "running"],
  answered: ["fine", "ran"],
  failed: ["alarm", "failed"],
  needs_input: ["warning", "needs a reply"],
};
/** @type {Schema} */
const RULE = {
  required: ["cron"],
  properties: {
    cron: {
      title: "When",
      type: "string",
      description: "Words such as every weekday at 6, or a cron line",
      examples: ["every day at 6", "every weekday at 6", "Mondays at 7:30", "every 15 minutes"],
    },
    name: { title: "Name", type: "string", description: "By default the routine's" },
  },
};

/** @param {string} status @returns {[Level, string]} */
const outcomeOf = (status) => OUTCOMES[status] ?? ["warning", inWords(status)];

/** @param {RoutineRun} run */
const runParts = ({ status, start, thread, answer }) => [
  stateElement(...outcomeOf(status)),
  h("a", { href: threadLink(thread) }, showTime(start)),
  h("small", {}, answer.split("\n")[0].slice(0, 300)),
];

/** @param {Schedule} schedule */
function scheduleParts({ run, meaning, zone, next_run }) {
  const values = Object.entries(run.parameters).map(([name, value]) => `${inWords(name)}: ${brief(value)}`);
  return [
    h(
      "p",
      {},
      `${meaning} (${zone}), it runs `,
      h("code", {}, run.name),
      values.length ? ` with ${values.join("; ")}.` : ".",
    ),
    next_run && h("p", { class: "news" }, `The next run is at ${showTime(next_run)}.`),
  ];
}

/** @param {Schedule} schedule */
const scheduleCard = (schedule) =>
  card(
    ...outcomeOf(schedule.state),
    schedule.name,
    usualActions("schedules", schedule, runParts),
    ...scheduleParts(schedule),
    !!schedule.detail && h("p", { class: "news" }, schedule.detail),
    h("small", {}, whoseAndWhere(schedule)),
  );

async function newSchedule() {
  const [fields, routine] = [parameterFields(RULE, {}), await routineChooser("Routine", "")];
  function read() {
    const [rule, { name, parameters }] = [fields.read(), routine.read()];
    if (!rule.cron) throw fields.show("cron", "Say when it is to run.");
    return { ...rule, name: String(rule.name ?? name).trim(), routine: name, parameters };
  }
  const preview = (/** @type {Values} */ body) => call("POST", "schedules?dry_run=true", body).then(scheduleParts);
  await previewedForm("schedules", "New schedule", "Check it", read, preview, ...routine.elements, fields.element);
}

/** @returns {View} */
export function schedulesScreen() {
  const nothing = "You have no schedules. A schedule runs a routine by the clock, and sends its result.";
  return currentScreen("Schedules", hasRole("operator") && button("New schedule", newSchedule), nothing, async () =>
    /** @type {Schedule[]} */ (await get("schedules")).map((one) => [one.id, scheduleCard(one)]),
  );
}
