// What an empty thread shows: how its data stands, requests that work on it and, for an upload, how the file was read.

import { get } from "./api.js";
import { blockElements } from "./blocks.js";
import { button, fill, h, problem } from "./dom.js";
import { questionsElement } from "./questions.js";
import { hasRole } from "./session.js";

/** @param {Block[][]} sections */
export const sectionElements = (sections) =>
  sections.map((blocks) => h("div", { class: "card answer" }, ...blockElements(blocks, { lead: (line) => [line] })));

/** @param {string | undefined} upload @param {(text: string) => unknown} send */
export function welcomeElement(upload, send) {
  if (!hasRole("operator"))
    return h("div", { class: "welcome" }, h("h2", {}, "Threads that are shared with you appear in the list."));
  const title = h("h2", {}, upload ? "Reading the file…" : "What do you want to know?");
  const [overview, reading] = [h("div", { class: "stack overview" }), h("div", { class: "stack" })];
  const suggestions = h("div", { class: "suggestions" });
  async function load() {
    /** Both at once, so that no suggestion moves under the pointer. @type {[string[], Block[][]]} */
    const [texts, state] = await Promise.all([get("suggestions", { upload }), upload ? [] : get("overview")]);
    fill(overview, ...sectionElements(state));
    fill(suggestions, ...texts.map((text) => button(text, () => send(text))));
    if (!upload) return;
    /** @type {[Upload[], Block[][]]} */
    const [uploads, sections] = await Promise.all([get("uploads"), get("data", { upload })]);
    title.textContent = `Ask about ${uploads.find((one) => one.id === upload)?.name}`;
    fill(reading, ...sectionElements(sections));
  }
  const show = () => load().catch((error) => fill(reading, problem(error)));
  show();
  const hint = upload
    ? "This thread will use only this file. Below is how it was read."
    : "Try one of these, or drop a file on the page to ask about it.";
  return h(
    "div",
    { class: "welcome" },
    title,
    overview,
    h("p", { class: "muted" }, hint),
    !!upload && questionsElement(upload, show),
    suggestions,
    reading,
  );
}
