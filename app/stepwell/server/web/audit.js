// The audit trail: who decided what, and why.

import { get, threadLink } from "./api.js";
import { OUTCOMES } from "./approval.js";
import { badge, h, visibly } from "./dom.js";
import { inWords } from "./parameters.js";
import { empty, loaded, screen, whenApprovalsChange } from "./screens.js";
import { timeElement } from "./times.js";

const [LAST_DECISIONS, MOST_VALUES] = [500, 10];
/** @type {Record<string, string>} */
const WAYS_IN = { cli: " on the command line", python: " from Python", mcp: " through MCP" };

/** Each plain value in a record, under the names that lead to it. @param {unknown} value @returns {[string, string][]} */
function leaves(value, path = "") {
  if (value === null || value === "") return [];
  if (typeof value !== "object") return [[path, visibly(String(value))]];
  const isList = Array.isArray(value);
  if (isList && value.length && value.every((one) => typeof one !== "object")) return leaves(value.join(", "), path);
  return Object.entries(value).flatMap(([name, own]) =>
    leaves(own, `${path} ${isList ? Number(name) + 1 : inWords(name)}`.trim()),
  );
}

/** @param {AuditEntry} entry @returns {[string, string][]} */
function valuesOf({ capability, parameters, inputs }) {
  const own = Object.values(inputs);
  if (capability) return [...leaves(parameters), ...leaves(own.length === 1 ? own[0] : inputs)];
  return /** @type {PlannedStep[]} */ (parameters.steps).map((step) => [
    inWords(step.capability),
    leaves({ ...step.parameters, ...step.bind, when: step.when ?? "", for_each: step.for_each ?? "" })
      .map((pair) => pair.join(" "))
      .join("; "),
  ]);
}

/** @param {[string, string][]} values */
const valuesElement = (values) =>
  h("dl", {}, ...values.map(([name, text]) => h("div", {}, h("dt", {}, name), " ", h("dd", {}, text))));

/** @param {AuditEntry} entry */
function entryElement(entry) {
  const { decision, decided_by, asked_by, reason } = entry;
  const [values, action] = [valuesOf(entry), h("strong", {}, inWords(entry.capability) || "a plan")];
  const [first, rest] = [values.slice(0, MOST_VALUES), values.slice(MOST_VALUES)];
  const verdict = decided_by
    ? [h("strong", {}, decided_by), ` ${decision} `, action, WAYS_IN[entry.decided_via] ?? ""]
    : ["Nobody decided ", action, " in time"];
  return h(
    "li",
    {},
    h("div", {}, badge(decision), timeElement(entry.time, true)),
    h(
      "div",
      {},
      h("p", {}, ...verdict, `. ${OUTCOMES[entry.outcome]}`),
      !!reason && h("p", {}, `“${reason}”`),
      h(
        "p",
        { class: "muted" },
        `Asked by ${asked_by || "an unknown user"} in `,
        h("a", { href: threadLink(entry.thread) }, `turn ${entry.turn} of this thread`),
      ),
    ),
    h(
      "div",
      {},
      first.length > 0 && valuesElement(first),
      rest.length > 0 && h("details", {}, h("summary", {}, `${rest.length} more`), valuesElement(rest)),
    ),
  );
}

/** @returns {View} */
export function auditScreen() {
  const filter = h("input", { type: "search", placeholder: "Filter by any word", "aria-label": "Filter the trail" });
  /** @type {HTMLElement[]} */
  let items = [];
  function narrow() {
    const words = filter.value.toLowerCase().split(/[\s_]+/);
    for (const item of items) item.hidden = !words.every((word) => item.textContent.toLowerCase().includes(word));
  }
  const trail = loaded(async () => {
    /** @type {AuditEntry[]} */
    const entries = await get("audit", { limit: LAST_DECISIONS });
    if (!entries.length) return [empty("Nothing has been decided yet.")];
    items = entries.toReversed().map(entryElement);
    narrow();
    const note = `These are the last ${LAST_DECISIONS}. The export has all.`;
    return [h("ol", { class: "card trail" }, ...items), items.length === LAST_DECISIONS && empty(note)];
  });
  filter.addEventListener("input", narrow);
  const download = h("a", { href: "audit?format=csv", download: "audit.csv" }, "Export all as CSV");
  const element = screen("Audit trail", download, filter, trail.element);
  return { element, onStatus: whenApprovalsChange(trail.load, true) };
}
