// The screens beside the chat: approvals, routines and the audit trail.

import { call, get, readEvents, request, threadLink, threadPath } from "./api.js";
import { Cards } from "./approval.js";
import { exactly, field, fill, form, h, problem } from "./dom.js";
import { parameterFields } from "./parameters.js";
import { planElement } from "./plan.js";
import { hasRole } from "./session.js";
import { tableElement } from "./table.js";
import { showTime } from "./times.js";

const LAST_DECISIONS = 500;

/** @param {string} title @param {Child} action @param {Child[]} children */
export function screen(title, action, ...children) {
  const content = h("div", { class: "content", tabindex: "-1" }, h("div", { class: "column stack" }, ...children));
  return h(
    "div",
    { class: "view" },
    h("header", {}, h("h1", {}, title), h("div", { class: "actions" }, action)),
    content,
  );
}

/** An element that shows what `make` gives, or why it failed. @param {() => Promise<Child[]>} make */
export function loaded(make) {
  const element = h("div", { class: "stack" }, h("p", { class: "muted" }, "Loading…"));
  async function load(isLatest = () => true) {
    const children = await make().catch((error) => [problem(error)]);
    if (isLatest()) fill(element, ...children);
  }
  return { element, load };
}

/** @param {string} text */
export const empty = (text) => h("p", { class: "welcome muted" }, text);

/** @param {() => Promise<unknown>} load @returns {(status: Status) => void} */
function whenApprovalsChange(load, alsoThreads = false) {
  let [seen, loading] = ["", Promise.resolve()];
  return (status) => {
    const now = status.approvals + (alsoThreads ? status.threads : "");
    if (now === seen) return;
    seen = now;
    loading = loading
      .then(load)
      .then(undefined, () => (seen = ""))
      .then(() => {});
  };
}

/** @returns {View} */
export function approvalsScreen() {
  const [cards, nothing] = [new Cards(true), empty("Loading…")];
  const load = whenApprovalsChange(async () => {
    const waiting = await get("approvals");
    cards.show(waiting);
    nothing.textContent = "Nothing is waiting for approval.";
    nothing.hidden = waiting.length > 0;
  });
  /** @param {Status} status */
  function onStatus(status) {
    load(status);
    cards.follow();
  }
  return { element: screen("Approvals", null, cards.element, nothing), onStatus };
}

/** In a new thread, which opens once the server has taken the order. @param {Values} body */
export async function runInNewThread(body) {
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

/** @returns {View} */
export function routinesScreen() {
  const list = loaded(async () => {
    /** @type {(Capability & {steps: PlannedStep[], asks_for_data: string})[]} */
    const routines = await get("routines");
    /** @type {Upload[]} */
    const uploads = hasRole("operator") && routines.some((one) => one.asks_for_data) ? await get("uploads") : [];
    const cards = routines.map((routine) => {
      const steps = routine.steps.map((plan) => ({
        plan,
        result: null,
        seconds: null,
        has_charts: false,
        figures: [],
      }));
      const fields = parameterFields(routine.parameters ?? {}, {});
      const file = !!routine.asks_for_data && uploadChooser(uploads);
      const submit = () =>
        runInNewThread({ name: routine.name, parameters: fields.read(), upload: file ? file.value : undefined });
      const data = file && field(`Data, such as ${routine.asks_for_data}`, file);
      const run = hasRole("operator") && form("Run", submit, data, fields.element);
      return h(
        "section",
        { class: "card routine" },
        h("h2", {}, routine.name),
        h("p", { class: "muted" }, routine.description),
        run,
        planElement(steps, null),
      );
    });
    return cards.length ? cards : [empty("There are no routines yet. Open a thread, and choose “Save as routine”.")];
  });
  list.load();
  return { element: screen("Routines", null, list.element) };
}

/** @returns {View} */
export function auditScreen() {
  const columns = ["time", "action", "values", "decision", "outcome", "asked by", "decided by", "reason"];
  /** @param {AuditEntry} one */
  function row(one) {
    const values = [...Object.entries(one.parameters), ...Object.entries(one.inputs)].map(
      ([name, value]) => `${name} = ${exactly(value)}`,
    );
    const decider = one.decided_by && `${one.decided_by} (${one.decided_via})`;
    return [
      showTime(one.time),
      one.capability || "a plan",
      values.join("; "),
      one.decision,
      one.outcome,
      one.asked_by,
      decider,
      one.reason,
    ];
  }
  const trail = loaded(async () => {
    /** @type {AuditEntry[]} */
    const entries = await get("audit", { limit: LAST_DECISIONS });
    if (!entries.length) return [empty("Nothing has been decided yet.")];
    const note =
      entries.length === LAST_DECISIONS &&
      h("p", { class: "muted" }, `These are the last ${LAST_DECISIONS}. The export has all.`);
    return [
      h(
        "div",
        { class: "card" },
        note,
        tableElement({ columns, rows: entries.toReversed().map(row), count: entries.length }, "decisions"),
      ),
    ];
  });
  const element = screen(
    "Audit trail",
    h("a", { href: "audit?format=csv", download: "audit.csv" }, "Export all as CSV"),
    trail.element,
  );
  element.classList.add("wide");
  return { element, onStatus: whenApprovalsChange(trail.load, true) };
}
