// A form for any capability's parameters, made from their JSON schema.

import { get } from "./api.js";
import { button, debounced, fill, h, messageOf, Shown, visibly } from "./dom.js";

/** @typedef {{element: HTMLElement, read: () => unknown}} Control `read` gives undefined for an empty one. */

/** @typedef {(start: string) => Promise<string[]>} Completer Gives the names that begin so. */

let lastId = 0;
/** @type {Map<string, Promise<Schema | null>>} */
const schemas = new Map();
addEventListener("viewchange", () => schemas.clear());

/** Null for a capability that takes only words, or that the project no longer has. @param {string} name */
export function schemaOf(name) {
  const read = () =>
    get("capability", { name }).then(
      (found) => found.parameters,
      () => null,
    );
  const schema = schemas.get(name) ?? read();
  schemas.set(name, schema);
  return schema;
}

/** @param {string} name */
export const inWords = (name) => name.replaceAll("_", " ");

/** @param {Schema | null} schema @param {string} name */
export const titleOf = (schema, name) => schema?.properties?.[name]?.title ?? inWords(name);

/** A value as people write it; empty for none. @param {unknown} value @returns {string} */
export function brief(value) {
  if (Array.isArray(value)) return value.map(brief).join(", ");
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (value === null || value === undefined) return "";
  return visibly(typeof value === "string" ? value.replace(/\s+/g, " ") : JSON.stringify(value));
}

/** The parameter that an error is about, which it names as in “`top`: too large”. @param {string} message @param {string[]} names */
export function blamed(message, names) {
  const found = [...message.matchAll(/`([^`.[]+)[^`]*`: /g)].find(([, name]) => names.includes(name));
  return found && { name: found[1], text: message.slice(found.index + found[0].length).replaceAll("`", "") };
}

/** The schemas that a value may follow, less null. @param {Schema} schema @param {Schema} root @returns {Schema[]} */
function optionsOf(schema, root, depth = 0) {
  const own = schema.$ref ? (root.$defs?.[schema.$ref.split("/").pop() ?? ""] ?? {}) : schema;
  if (own.anyOf && depth < 5) return own.anyOf.flatMap((one) => optionsOf(one, root, depth + 1));
  return own.type === "null" ? [] : [own];
}

/** @param {Schema[]} options @returns {unknown[]} */
const listedIn = (options) =>
  options.flatMap((one) => one.enum ?? ("const" in one ? [one.const] : one.type === "boolean" ? [true, false] : []));

/** The values that a schema lists for a parameter or its items, or gives as examples. @param {Schema} root @param {string} name */
export function offersOf(root, name) {
  const own = root.properties?.[name] ?? {};
  const options = optionsOf(own, root).flatMap((one) => (one.items ? optionsOf(one.items, root) : [one]));
  return [...new Set([...listedIn(options), ...(own.examples ?? []).flat()])];
}

/** @param {unknown[]} values @param {unknown} value @param {string} label @returns {Control} */
function choice(values, value, label) {
  const options = values.map((one) => h("option", { selected: one === value }, inWords(brief(one))));
  const element = h("select", { "aria-label": label }, h("option", {}, ""), ...options);
  return { element, read: () => values[element.selectedIndex - 1] };
}

/** @param {unknown} value @param {string} label @param {unknown[]} offered @param {boolean} isNumber @param {Completer} [complete] @returns {Control} */
function typed(value, label, offered, isNumber, complete) {
  const [list, text] = [`offers-${++lastId}`, String(value ?? "")];
  const input = text.includes("\n") ? h("textarea", { rows: "4" }) : h("input", { list, autocomplete: "off" });
  input.setAttribute("aria-label", label);
  input.value = text;
  function read() {
    if (!isNumber || !input.value.trim()) return (isNumber ? "" : input.value) || undefined;
    const number = Number(input.value);
    if (!Number.isFinite(number)) throw new Error(`“${input.value}” is not a number. Write it as 1234.5.`);
    return /^\s*-?\d{16,}\s*$/.test(input.value) ? input.value.trim() : number; // no digit of a long id is lost
  }
  const offers = h("datalist", { id: list });
  const offer = (/** @type {unknown[]} */ values) =>
    fill(offers, ...values.map((one) => h("option", { value: String(one) })));
  const lookUp = debounced(async () => offer([...offered, ...((await complete?.(input.value).catch(() => [])) ?? [])]));
  offer(offered);
  if (!isNumber) input.addEventListener("input", lookUp);
  return { element: h("div", { class: "typed" }, input, offers), read };
}

/** @param {unknown} value @param {string} label @returns {Control} */
function json(value, label) {
  const element = h("textarea", { "aria-label": label, rows: "3", placeholder: "JSON", class: "json" });
  element.value = value === undefined || value === null ? "" : JSON.stringify(value);
  function read() {
    try {
      return element.value.trim() ? JSON.parse(element.value) : undefined;
    } catch {
      throw new Error("That is not valid JSON. Text goes in double quotes.");
    }
  }
  return { element, read };
}

/** @param {(value: unknown, label: string) => Control} make @param {unknown[]} values @param {string} label @returns {Control} */
function several(make, values, label) {
  const controls = (values.length ? values : [undefined]).map((value, at) =>
    make(value, at ? `${label} ${at + 1}` : label),
  );
  const add = button("+", () => {
    const control = make(undefined, `${label} ${controls.length + 1}`);
    controls.push(control);
    add.before(control.element);
    (control.element.querySelector("input") ?? control.element).focus();
  });
  add.setAttribute("aria-label", `Add to ${label}`);
  function read() {
    const given = controls.map((control) => control.read()).filter((value) => value !== undefined);
    return given.length ? given : undefined;
  }
  return { element: h("div", { class: "several" }, ...controls.map((control) => control.element), add), read };
}

/** @param {Schema} schema @param {Schema} root @param {unknown} value @param {string} label @param {{listed: unknown[], complete?: Completer}} offers @returns {Control} */
function controlFor(schema, root, value, label, offers, isItem = false) {
  const [options, { listed, complete }] = [optionsOf(schema, root), offers];
  /** @param {string[]} types */
  const allAre = (...types) => options.length > 0 && options.every((one) => types.includes(one.type ?? ""));
  if (options.length && options.every((one) => one.enum || "const" in one || one.type === "boolean"))
    return choice(listed, value, label);
  if (allAre("string") || allAre("number", "integer")) return typed(value, label, listed, !allAre("string"), complete);
  // Where one value may stand for a list of one, the list does for both.
  const [list, ...others] = options.toSorted((a, b) => Number(!a.items) - Number(!b.items));
  const items = list?.items;
  if (isItem || !items || others.some((one) => !one.type || one.type !== items.type)) return json(value, label);
  const values = value === undefined || value === null ? [] : [value].flat();
  const { element, read } = several((one, name) => controlFor(items, root, one, name, offers, true), values, label);
  const single = (/** @type {unknown} */ given) => (Array.isArray(given) && given.length === 1 ? given[0] : given);
  return { element, read: others.length ? () => single(read()) : read };
}

/** @param {Schema} schema @param {Values} given @param {Completer} [complete] @param {string[]} [names] Those to show. */
export function parameterFields(schema, given, complete, names = Object.keys(schema.properties ?? {})) {
  const fields = names.map((name) => {
    const own = schema.properties?.[name] ?? {};
    const [label, offers] = [titleOf(schema, name), { listed: offersOf(schema, name), complete }];
    const control = controlFor(own, schema, name in given ? given[name] : own.default, label, offers);
    const title = h("span", {}, label, schema.required?.includes(name) && h("small", {}, " required"));
    // A description may name other parameters, as a model knows them.
    const help = own.description?.replace(/`([^`]+)`/g, (_, word) => `“${titleOf(schema, word)}”`);
    const mistake = h("small", { class: "mistake", id: `mistake-${++lastId}`, role: "alert", hidden: true });
    const element = h("div", { class: "field" }, title, control.element, mistake, !!help && h("small", {}, help));
    return { name, own, control, mistake, element };
  });
  /** @param {HTMLElement} element @returns {HTMLInputElement[]} */
  const inputsIn = (element) => [.../** @type {any} */ (element.querySelectorAll("input, select, textarea"))];
  /** @param {string} name */
  function focus(name) {
    const [input] = fields.flatMap((one) => (one.name === name ? inputsIn(one.element) : []));
    input?.focus();
    input?.select?.();
  }
  /** Shows a mistake beside one field, and none beside the others. @param {string} name @param {string} text */
  function show(name, text) {
    for (const { mistake, element, name: own } of fields) {
      fill(mistake, own === name && text).hidden = own !== name;
      for (const input of inputsIn(element)) {
        input.ariaInvalid = String(own === name);
        input.setAttribute("aria-describedby", mistake.id);
      }
    }
    focus(name);
    return new Shown(text);
  }
  /** Raises it again, once it is shown beside the field that it names. @param {unknown} error */
  function blame(error) {
    const found = blamed(messageOf(error), names);
    throw found ? show(found.name, found.text) : error;
  }
  /** Values that the schema does not list stay as they were. */
  function read() {
    const values = { ...given };
    show("", "");
    for (const { name, own, control } of fields) {
      const isNullable = own.anyOf?.some((one) => one.type === "null");
      const isNeeded = schema.required?.includes(name) || (own.default ?? null) !== null;
      const empty = isNullable ? null : { string: "", array: [] }[own.type ?? ""];
      try {
        values[name] = control.read() ?? (isNeeded ? empty : undefined);
      } catch (error) {
        throw show(name, messageOf(error));
      }
      if (values[name] === undefined || JSON.stringify(values[name]) === JSON.stringify(own.default))
        delete values[name];
    }
    return values;
  }
  return { element: h("div", { class: "fields" }, ...fields.map((one) => one.element)), read, focus, show, blame };
}
