// What the screens of alerts, schedules and messages share: a list that stays current, and a form with a preview.

import { call, get } from "./api.js";
import { ask, button, checkboxes, dialog, field, fill, form, h, messageOf } from "./dom.js";
import { prose, remark, sign } from "./marks.js";
import { parameterFields } from "./parameters.js";
import { empty, loaded, screen } from "./screens.js";
import { hasRole, me } from "./session.js";

const LOOK_AGAIN = 3000;

/** Makes the list in view, and the sidebar's count, look again at once. */
export const changed = () => dispatchEvent(new Event("standingchange"));

/** @param {"alerts" | "schedules"} kind @param {string} name */
export const pathOf = (kind, name) => `${kind}/${encodeURIComponent(name)}`;

/** @param {Level} level @param {string} words */
export const stateElement = (level, words) => h("span", { class: "state", "data-level": level }, sign(level), words);

/** @param {Level} level @param {string} state @param {string} title @param {Child[]} actions @param {Child[]} children */
export const card = (level, state, title, actions, ...children) =>
  h(
    "section",
    { class: "card standing", "data-level": level },
    h("header", {}, stateElement(level, state), h("h2", {}, title), h("div", { class: "actions" }, ...actions)),
    ...children,
  );

/** @param {Standing} work */
export const whoseAndWhere = ({ owner, notify }) =>
  `Made by ${owner.name}. Its messages go to ${[...notify, "this page"].join(", ")}.`;

/**
 * A card whose words have not changed stays as it is, with its focus and whatever is open in it.
 * @param {string} title @param {Child} action @param {string} nothing
 * @param {() => Promise<[string, HTMLElement][]>} cards Each with its id.
 * @returns {View}
 */
export function currentScreen(title, action, nothing, cards) {
  const [trouble, list] = [h("div", { class: "stack", role: "status" }), h("div", { class: "stack" })];
  /** @type {Map<string, HTMLElement> | undefined} */
  let shown;
  let [asked, told, due] = [0, "", 0];
  /** @param {string} text */
  function warn(text) {
    if (text !== told) fill(trouble, !!text && remark("warning", "", text));
    told = text;
  }
  async function load() {
    const own = ++asked;
    due = Number.POSITIVE_INFINITY;
    try {
      const [found, upkeep] = await Promise.all([cards(), get("upkeep")]);
      if (own !== asked) return;
      warn(upkeep.warning);
      const keys = found.map(([id, element]) => id + element.textContent);
      if (String(keys) !== (shown && String([...shown.keys()]))) {
        const focused = document.activeElement;
        shown = new Map(keys.map((key, at) => [key, shown?.get(key) ?? found[at][1]]));
        fill(list, ...shown.values(), !shown.size && empty(nothing));
        if (focused instanceof HTMLElement && list.contains(focused)) focused.focus({ preventScroll: true });
      }
    } catch (error) {
      warn(`This list may be out of date. ${messageOf(error)}`);
    }
    due = performance.now() + LOOK_AGAIN;
  }
  addEventListener("standingchange", load);
  return {
    element: screen(title, action, trouble, list),
    onStatus: () => due <= performance.now() && load(),
    leave: () => removeEventListener("standingchange", load),
  };
}

/**
 * History, and for those who may, Delete.
 * @param {"alerts" | "schedules"} kind @param {Standing} work @param {(entry: any) => Child[]} describe
 */
export function usualActions(kind, { name, owner }, describe) {
  function showHistory() {
    const past = loaded(async () => {
      /** @type {unknown[]} */
      const entries = await get(`${pathOf(kind, name)}/history`);
      const items = entries.map((one) => h("li", {}, ...describe(one)));
      return [items.length ? h("ol", { class: "plain history" }, ...items) : empty("Nothing has happened yet.")];
    });
    dialog(`History of ${name}`, past.element).classList.add("side");
    return past.load();
  }
  const submit = () => call("DELETE", pathOf(kind, name)).then(changed);
  const remove = () =>
    ask(
      `Delete ${name}`,
      "Delete",
      submit,
      h("p", {}, "It will be gone for good, with its history. Its messages stay."),
    );
  const mayRemove = me.role === "admin" || (hasRole("operator") && owner.name === me.name);
  return [button("History", showHistory, "quiet"), mayRemove && button("Delete", remove, "quiet")];
}

/**
 * A choice among the routines on the project's data, with the parameters of the chosen one.
 * @param {string} label @param {string} none What it says with none chosen. With no words, one must be.
 * @param {Capability[]} others To offer as well. @param {string[]} leftOut Parameters that are not asked for.
 */
export async function routineChooser(label, none, others = [], leftOut = []) {
  const routines = /** @type {Routine[]} */ (await get("routines")).filter((one) => !one.asks_for_data);
  const offered = [...others, ...routines];
  const options = offered.map(({ name }) => h("option", {}, name));
  const select = h("select", { required: !none, onchange }, h("option", { value: "" }, none), ...options);
  const [own, about] = [h("div"), h("small")];
  let fields = parameterFields({}, {});
  function onchange() {
    const { parameters, description = "" } = offered[select.selectedIndex - 1] ?? {};
    const names = Object.keys(parameters?.properties ?? {}).filter((name) => !leftOut.includes(name));
    fields = parameterFields(parameters ?? {}, {}, undefined, names);
    fill(own, names.length > 0 && fields.element);
    about.textContent = description;
  }
  return {
    elements: [h("div", { class: "field" }, field(label, select), about), own],
    read: () => ({ name: select.value, parameters: fields.read() }),
  };
}

/**
 * A form that can be saved only as it was last previewed.
 * @param {"alerts" | "schedules"} kind @param {string} title @param {string} verb @param {() => Values} read
 * @param {(body: Values) => Promise<Child[]>} preview @param {Child[]} children
 */
export async function previewedForm(kind, title, verb, read, preview, ...children) {
  const names = /** @type {string[]} */ (await get("destinations")).filter((name) => name !== "approvers");
  const notify = checkboxes(
    "Also send its messages to",
    names.map((name) => [name, name]),
    [],
  );
  const how = "Its messages go to this page. An admin can add email, Slack and others, as `STEPWELL_NOTIFY_NAME=URL`.";
  const shown = h("div", { class: "stack preview" });
  let edits = 0;
  async function submit() {
    const [body, own] = [{ ...read(), notify: notify.read() }, edits];
    const save = () => call("POST", kind, body).then(() => changed() && element.close());
    fill(shown);
    const parts = await preview(body);
    if (own !== edits) return;
    fill(shown, ...parts, form("Save", save));
    shown.querySelector("form")?.querySelector("button")?.focus();
  }
  const asking = form(verb, submit, ...children, notify.element || h("small", {}, ...prose(how)));
  asking.addEventListener("input", () => ++edits && fill(shown));
  const element = dialog(title, asking, shown);
  element.classList.add("side");
  element.querySelector("input")?.focus();
}
