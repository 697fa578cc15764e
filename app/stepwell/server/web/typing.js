// Above the box for a request: how its text would be read, and ways to carry it further.

import { address, call } from "./api.js";
import { button, debounced, fill, h } from "./dom.js";

const LONGEST = 1000;

/**
 * @param {HTMLTextAreaElement} input
 * @param {() => Record<string, string | undefined>} data The thread or the upload that the text is about.
 * @param {(text: string) => unknown} set
 */
export function typingHelp(input, data, set) {
  const reading = h("p", { "aria-live": "polite" });
  const ways = h("div", { role: "group", "aria-label": "Ways to go on", onkeydown: moveFocus });
  /** @type {string[]} */
  let offered = [];
  let isAsking = false;

  /** @param {string[]} continuations */
  function offer(continuations) {
    const typed = input.value.replace(/\S*$/, "");
    offered = continuations;
    /** @param {string} text */
    function way(text) {
      const element = button(typed ? `… ${text.slice(typed.length).trim()}` : text, () => set(`${text} `));
      element.setAttribute("aria-label", text);
      return element;
    }
    if (ways.contains(document.activeElement)) input.focus();
    fill(ways, ...continuations.map(way));
  }
  /** One question at a time. An answer about a text that has changed since is dropped. */
  async function ask() {
    const text = input.value;
    if (isAsking || !text.trim() || text.length > LONGEST) return;
    isAsking = true;
    const help = await call("POST", address("typing", data()), { text }).catch(() => null);
    isAsking = false;
    if (input.value !== text) return askSoon();
    reading.className = "";
    fill(reading, !!help?.reading && h("span", {}, "Reads as: "), help?.reading || null);
    offer(help?.continuations ?? []);
  }
  const askSoon = debounced(ask, 250);

  /** @param {KeyboardEvent} event */
  function moveFocus(event) {
    const at = /** @type {Element} */ (event.target);
    const targets = { ArrowLeft: at.previousElementSibling, ArrowRight: at.nextElementSibling, ArrowDown: input };
    const next = event.key === "Escape" ? input : targets[/** @type {keyof typeof targets} */ (event.key)];
    if (!(next instanceof HTMLElement)) return;
    event.preventDefault();
    next.focus();
  }
  input.addEventListener("keydown", (event) => {
    const isFree = !event.defaultPrevented && !event.isComposing && !event.shiftKey && !input.value.includes("\n");
    if (event.key !== "ArrowUp" || !isFree || !(ways.firstElementChild instanceof HTMLElement)) return;
    event.preventDefault();
    ways.firstElementChild.focus();
  });
  return {
    element: h("div", { class: "typing" }, reading, ways),
    /** Until the next answer, only what still begins with the typed text is offered, so taking it loses nothing. */
    changed() {
      const typed = input.value.toLowerCase();
      const isHelped = !!typed.trim() && typed.length <= LONGEST;
      reading.className = "outdated";
      if (!isHelped) fill(reading);
      offer(offered.filter((text) => isHelped && text.toLowerCase().startsWith(typed) && text.length > typed.length));
      askSoon();
    },
  };
}
