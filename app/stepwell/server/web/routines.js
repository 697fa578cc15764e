// Routines: saving a thread as one, and the screen on which they are run, renamed and deleted.

import { call, get, readEvents, request, threadLink, threadPath } from "./api.js";
import { ask, button, checkboxes, field, fill, form, h, problem, toast } from "./dom.js";
import { brief, parameterFields, schemaOf, titleOf } from "./parameters.js";
import { foldedPlan } from "./plan.js";
import { empty, loaded, screen } from "./screens.js";
import { hasRole } from "./session.js";
import { showTime } from "./times.js";

/** A name as people type it, such as “morning check”, as a routine can have it. @param {HTMLInputElement} input */
const nameIn = (input) => input.value.trim().replace(/\s+/g, "_");

/** @param {string} thread */
export async function saveRoutine(thread) {
  /** @param {number[] | null} turns @returns {Promise<RoutineDraft>} */
  const draft = (turns) => call("POST", "routines/drafts", { thread, turns });
  /** @type {[RoutineDraft, Routine[]]} */
  const [whole, routines] = await Promise.all([draft(null), get("routines")]);
  if (!whole.turns.length) throw new Error("No turn here has run a plan yet.");
  const turns = checkboxes(
    "Turns",
    whole.turns.map((one) => [String(one.number), one.request + (one.is_replaced ? " (changed later)" : "")]),
    whole.turns.filter((one) => !one.is_replaced).map((one) => String(one.number)),
  );
  const [chosen, offers] = [() => turns.read().map(Number), h("div")];
  let open = checkboxes("", [], []);
  /** What can be left open depends on the turns. */
  async function offer() {
    const wanted = chosen();
    const { parameters, problem: trouble } = await draft(wanted);
    const schemas = await Promise.all(parameters.map((one) => schemaOf(one.capability)));
    if (String(wanted) !== String(chosen())) return;
    /** @type {[string, string][]} */
    const options = parameters.map((one, at) => [
      one.name,
      `${titleOf(schemas[at], one.parameter)}: ${brief(one.value)}`,
    ]);
    open = checkboxes("Ask at each run for", options, open.read());
    fill(offers, open.element, !!trouble && problem(trouble));
  }
  if (turns.element) turns.element.onchange = () => offer().catch((error) => fill(offers, problem(error)));
  await offer();
  const name = h("input", { required: true, placeholder: "morning_check" });
  const replace = h("input", { type: "checkbox" });
  const replacing = h(
    "p",
    { class: "boxes", hidden: true },
    h("label", {}, replace, "Replace the routine of this name"),
  );
  name.addEventListener("input", () => {
    replacing.hidden = !routines.some((one) => one.name === nameIn(name) && one.can_change);
    replace.checked = false;
  });
  async function submit() {
    const wanted = { thread, name: nameIn(name), turns: chosen(), parameters: open.read(), replace: replace.checked };
    toast(`Saved. ${(await call("POST", "routines", wanted)).name} is now under Routines, for every user.`);
  }
  ask("Save as a routine", "Save", submit, field("Name", name), replacing, turns.element, offers);
}

/** In a new thread, which opens once the server has taken the order. @param {Values} body */
async function runInNewThread(body) {
  const { id } = await call("POST", "threads", {});
  const response = await request("POST", `${threadPath(id)}/runs`, { ...body, stream: true }).catch(async (error) => {
    if (error.code === "invalid_request") await call("DELETE", threadPath(id));
    throw error;
  });
  location.hash = threadLink(id);
  readEvents(response, () => {}).catch(() => {}); // the thread's own view follows the turn, and reports on it
}

/** @param {Upload[]} uploads */
function uploadChooser(uploads) {
  const prompt = uploads.length ? "Choose one of your uploads" : "Upload a file first, under Data";
  const options = uploads.map((one) => h("option", { value: one.id }, `${one.name} · ${showTime(one.time)}`));
  return h("select", { required: true }, h("option", { value: "" }, prompt), ...options);
}

/** @param {Routine} routine @param {Upload[]} uploads @param {() => unknown} onChange */
function routineElement(routine, uploads, onChange) {
  const fields = parameterFields(routine.parameters ?? {}, {});
  const file = !!routine.asks_for_data && uploadChooser(uploads);
  const run = () =>
    runInNewThread({ name: routine.name, parameters: fields.read(), upload: file ? file.value : undefined }).catch(
      fields.blame,
    );
  function rename() {
    const name = h("input", { value: routine.name, required: true });
    const submit = () => call("PATCH", `routines/${routine.name}`, { name: nameIn(name) }).then(onChange);
    ask("Rename the routine", "Rename", submit, field("Name", name));
    name.select();
  }
  function remove() {
    const submit = () => call("DELETE", `routines/${routine.name}`).then(onChange);
    ask("Delete the routine", "Delete", submit, h("p", {}, `${routine.name} will be gone for good, for every user.`));
  }
  const changes = routine.can_change ? [button("Rename", rename, "quiet"), button("Delete", remove, "quiet")] : [];
  const data = file && field(`Data, such as ${routine.asks_for_data}`, file);
  const blank = { result: null, seconds: null, has_charts: false, figures: [] };
  return h(
    "section",
    { class: "card routine" },
    h("div", { class: "actions" }, h("h2", {}, routine.name), ...changes),
    h("p", { class: "muted" }, routine.description),
    hasRole("operator") && form("Run", run, data, fields.element),
    foldedPlan(
      routine.steps.map((plan) => ({ ...blank, plan })),
      null,
    ),
  );
}

/** @returns {View} */
export function routinesScreen() {
  const list = loaded(async () => {
    /** @type {Routine[]} */
    const routines = await get("routines");
    /** @type {Upload[]} */
    const uploads = hasRole("operator") && routines.some((one) => one.asks_for_data) ? await get("uploads") : [];
    const cards = routines.map((routine) => routineElement(routine, uploads, () => list.load()));
    const hint = "To make a routine, or to replace one, open a thread and choose “Save as routine”.";
    return [...cards, empty(cards.length ? hint : `There are no routines yet. ${hint}`)];
  });
  list.load();
  return { element: screen("Routines", null, list.element) };
}
