// What the screens beside the chat share, and the screen of approvals.

import { get } from "./api.js";
import { Cards } from "./approval.js";
import { fill, h, problem } from "./dom.js";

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
export function whenApprovalsChange(load, alsoThreads = false) {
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
