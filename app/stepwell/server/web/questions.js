// What the user can say about how their upload is read: its time column, a unit.

import { call, get } from "./api.js";
import { prose } from "./blocks.js";
import { button, dialog, fill, form, h, problem, toast } from "./dom.js";
import { parameterFields } from "./parameters.js";

/** The file's open questions, and a form for the rest. @param {string} upload @param {() => unknown} onChange */
export function questionsElement(upload, onChange, isUnfolded = false) {
  const [element, path] = [h("div", { class: "stack" }), `uploads/${encodeURIComponent(upload)}`];
  /** With none, all earlier ones are forgotten. @param {Values} [replies] */
  async function send(replies) {
    await call(replies ? "POST" : "DELETE", `${path}/replies`, replies && { replies });
    toast("The file is read so from now on.");
    await Promise.all([load(), onChange()]);
  }
  /** @param {FileQuestion} question */
  function asked({ key, text, choices }) {
    const buttons = choices.map((choice) => button(choice, () => send({ [key]: choice })));
    return h("div", { class: "card question" }, h("p", {}, ...prose(text)), h("div", { class: "choices" }, ...buttons));
  }
  /** @param {FileQuestion[]} questions */
  function corrections(questions) {
    const properties = questions.map(({ key, text, choices }) => [
      key,
      { title: text, type: "string", enum: choices.length ? choices : undefined },
    ]);
    const before = Object.fromEntries(questions.map(({ key, reply }) => [key, reply]));
    const fields = parameterFields({ properties: Object.fromEntries(properties) }, before);
    function submit() {
      const after = fields.read();
      const changed = questions.filter(({ key, reply }) => (after[key] ?? "") !== reply);
      return send(Object.fromEntries(changed.map(({ key }) => [key, after[key] ?? ""]))).catch(fields.blame);
    }
    const hint = h("p", { class: "muted" }, "What you leave empty is taken from the file itself.");
    const own = form("Save", submit, hint, fields.element);
    own.querySelector(".actions")?.append(button("Forget what I have said", () => send(), "quiet"));
    const summary = h("summary", {}, "Correct how it is read");
    return isUnfolded ? own : h("details", { class: "card" }, summary, own);
  }
  async function load() {
    /** @type {FileQuestion[]} */
    const questions = await get(`${path}/questions`);
    const others = questions.filter((one) => !one.is_open);
    fill(element, ...questions.filter((one) => one.is_open).map(asked), others.length > 0 && corrections(others));
  }
  load().catch((error) => fill(element, problem(error)));
  return element;
}

/** Says which upload a thread is about, if it is one of the user's own. @param {string} upload */
export function uploadLine(upload) {
  const line = h("p", { class: "tools upload", hidden: true });
  /** @param {Upload} [own] */
  function show(own) {
    if (!own) return;
    function correct() {
      const shown = dialog(
        `How ${own?.name} is read`,
        questionsElement(upload, () => shown.close(), true),
      );
    }
    fill(line, h("span", {}, `This thread is about ${own.name}.`), button("Correct how it is read", correct, "quiet"));
    line.hidden = false;
  }
  get("uploads").then(
    (/** @type {Upload[]} */ all) => show(all.find((one) => one.id === upload)),
    () => {}, // the thread works without it
  );
  return line;
}
