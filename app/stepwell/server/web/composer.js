// The box for a request. It completes channel names, and keeps its text through a reload.

import { get } from "./api.js";
import { attempt, button, debounced, fill, h } from "./dom.js";
import { steady } from "./steady.js";
import { typingHelp } from "./typing.js";

const LAST_WORD = /(`[^`]*|[^\s,()`]{2,})$/;

/**
 * @param {{name: () => string, data: () => Record<string, string | undefined>, send: (text: string) => unknown, stop: () => unknown, attach: () => unknown}} thread
 */
export function composer(thread) {
  const input = h("textarea", {
    id: "request",
    rows: "1",
    autocomplete: "off",
    maxlength: "100000",
    placeholder: "Ask, or say what to do",
    "aria-label": "Request",
    "aria-autocomplete": "list",
    "aria-controls": "completions",
  });
  const list = h("ul", { id: "completions", role: "listbox", "aria-label": "Names", hidden: true });
  const go = h("button", { class: "primary" }, "Send");
  const stop = h("span", { hidden: true });
  /** @type {string[]} */
  let names = [];
  let [chosen, added] = [-1, ""];

  function wordBeforeCaret() {
    const before = input.value.slice(Math.max(0, input.selectionStart - 200), input.selectionStart);
    const word = before.match(LAST_WORD)?.[0] ?? "";
    return word.startsWith("`") && before.split("`").length % 2 ? "" : word; // that backtick ends a name
  }
  /** @param {string[]} offered */
  function offer(offered, at = -1) {
    [names, chosen] = [offered, at];
    list.hidden = !names.length;
    /** @param {string} name @param {number} index */
    const option = (name, index) =>
      h(
        "li",
        {
          id: `name-${index}`,
          role: "option",
          "aria-selected": String(index === at),
          onmousedown: (event) => take(event, name),
        },
        name,
      );
    fill(list, ...names.map(option));
    if (at < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", `name-${at}`);
    list.children[at]?.scrollIntoView({ block: "nearest" });
  }
  /** @param {Event} event @param {string} name */
  function take(event, name) {
    event.preventDefault();
    input.setRangeText(`${name} `, input.selectionStart - wordBeforeCaret().length, input.selectionStart, "end");
    changed();
  }
  const lookUp = debounced(async (isLatest) => {
    const start = wordBeforeCaret();
    /** @type {string[]} */
    const found = start ? await get("completions", { start, ...thread.data() }).catch(() => []) : [];
    if (isLatest() && document.activeElement === input) offer(found.filter((name) => name !== start).slice(0, 8));
  }, 100);

  function changed() {
    sessionStorage.setItem(`draft ${thread.name()}`, input.value);
    input.style.height = "auto";
    if (input.value) input.style.height = `${input.scrollHeight}px`;
    offer([]);
    lookUp();
    help.changed();
  }
  /** @param {string} text */
  function set(text, caret = text.length) {
    input.value = text;
    input.focus();
    input.setSelectionRange(caret, caret);
    changed();
  }
  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    const text = input.value.trim();
    if (!text || go.hidden) return;
    set("");
    attempt(() => thread.send(text));
  }
  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const step = { ArrowDown: 1, ArrowUp: chosen < 0 ? 0 : -1 }[event.key];
    if (event.isComposing || event.shiftKey) return;
    if (names.length && step !== undefined) {
      event.preventDefault();
      offer(names, (chosen + step + names.length) % names.length);
    } else if (names.length && (event.key === "Tab" || (event.key === "Enter" && chosen >= 0)))
      take(event, names[Math.max(chosen, 0)]);
    else if (event.key === "Escape") offer([]);
    else if (event.key === "Enter") submit(event);
  }
  input.addEventListener("keydown", onKey);
  const help = typingHelp(input, thread.data, set); // after `onKey`, which has the first call on the arrow keys
  input.addEventListener("input", changed);
  input.addEventListener("blur", () => offer([]));
  input.value = sessionStorage.getItem(`draft ${thread.name()}`) ?? "";
  const attach = h(
    "button",
    { type: "button", class: "quiet", "aria-label": "Attach a file", title: "Attach a file", onclick: thread.attach },
    "+",
  );
  return {
    element: h("form", { class: "composer", onsubmit: submit }, list, help.element, attach, input, go, stop),
    /** Puts words after what is typed, in the place of the last that it put there. @param {string} words */
    append(words) {
      const typed = input.value.replace(added, "").trimEnd();
      added = words;
      set(typed + words, typed.length);
    },
    /** Puts back a request that did not arrive, before whatever was typed since. @param {string} text */
    restore: (text) => set([text, input.value].filter(Boolean).join("\n")),
    /** @param {boolean} isRunning */
    showRunning(isRunning) {
      // Stop takes the place of Send, where the second half of a double click would land.
      fill(stop, isRunning && steady(button("Stop", thread.stop, "danger")));
      [go.hidden, stop.hidden] = [isRunning, !isRunning];
    },
  };
}
