// Builds elements. A string always becomes a text node, so no text can turn into markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | boolean | undefined | ((event: any) => unknown)>} attributes `onclick` and the like are listeners.
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

/** @template {Element} Parent @param {Parent} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.filter((child) => child !== null && child !== undefined && child !== false));
  return parent;
}

/** A mistake that the page shows already, beside its field. */
export class Shown extends Error {}

/** A button whose failure is shown. @param {string} label @param {() => unknown} action */
export function button(label, action, kind = "") {
  return h("button", { type: "button", class: kind, onclick: () => attempt(action) }, label);
}

/** @param {() => unknown} action */
export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    if (!(error instanceof Shown)) toast(messageOf(error));
  }
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

export const toasts = h("div", { class: "toasts", role: "status" });

/** @param {string} text */
export function toast(text) {
  const note = h("p", {}, text.replaceAll("`", ""));
  toasts.append(note);
  setTimeout(() => note.remove(), 4000 + 40 * text.length);
}

/** @param {unknown} error */
export const problem = (error) => h("p", { class: "problem", role: "alert" }, messageOf(error));

/** @param {string} label @param {HTMLElement} control */
export const field = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);

/** @param {string} legend @param {[string, string][]} options Values and labels. @param {string[]} checked */
export function checkboxes(legend, options, checked) {
  const boxes = options.map(([value]) => h("input", { type: "checkbox", value, checked: checked.includes(value) }));
  const labels = options.map(([, label], at) => h("label", {}, boxes[at], label));
  const element = options.length > 0 && h("fieldset", { class: "boxes" }, h("legend", {}, legend), ...labels);
  return { element, read: () => boxes.filter((box) => box.checked).map((box) => box.value) };
}

/** @param {[string, Child][]} pairs */
export const definitions = (pairs) =>
  h("dl", {}, ...pairs.flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));

/** Text in which no character is invisible or can reorder the others. @param {string} text */
export const visibly = (text) =>
  text.replace(/\p{C}/gu, (sign) => `\\u${sign.codePointAt(0)?.toString(16).padStart(4, "0")}`);

/** @param {number} count @param {string} noun */
export const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} status */
export function badge(status) {
  const words =
    { needs_approval: "needs approval", needs_input: "needs a reply", partial: "partly done" }[status] ?? status;
  return h("span", { class: "badge", "data-status": status }, words);
}

/** A modal dialog, which leaves the document when it closes. @param {string} title @param {Child[]} children */
export function dialog(title, ...children) {
  const close = button("Close", () => element.close(), "quiet");
  const element = h("dialog", { "aria-label": title }, h("header", {}, h("h2", {}, title), close), ...children);
  element.addEventListener("close", () => element.remove());
  document.body.append(element);
  element.showModal();
  return element;
}

/** A form that stays as it is, with the reason, if `submit` fails. @param {string} verb @param {() => unknown} submit @param {Child[]} children */
export function form(verb, submit, ...children) {
  const trouble = h("div");
  const go = h("button", { class: verb === "Delete" ? "danger" : "primary" }, verb);
  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (go.ariaBusy) return;
    go.ariaBusy = "true";
    try {
      fill(trouble);
      await submit();
    } catch (error) {
      if (!(error instanceof Shown)) fill(trouble, problem(error));
    }
    go.ariaBusy = null;
  }
  return h("form", { onsubmit }, ...children, trouble, h("div", { class: "actions" }, go));
}

/** A dialog that closes once `submit` has worked. @param {string} title @param {string} verb @param {() => unknown} submit @param {Child[]} children */
export function ask(title, verb, submit, ...children) {
  const done = async () => {
    await submit();
    element.close();
  };
  const element = dialog(title, form(verb, done, ...children));
  element.querySelector("input")?.focus();
  return element;
}

/** Calls `work` once typing has paused. It is told how to check that it is still the latest call. @param {(isLatest: () => boolean) => unknown} work */
export function debounced(work, milliseconds = 150) {
  let [timer, calls] = [0, 0];
  return () => {
    const call = ++calls;
    clearTimeout(timer);
    timer = setTimeout(() => work(() => call === calls), milliseconds);
  };
}
