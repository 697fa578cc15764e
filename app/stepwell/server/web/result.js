// Draws a result: the verdict first, then its figures, events, plot and tables. How it was found is folded away.
// results/rendering.py makes the same elements for a report.

import { whenInView } from "./charts.js";
import { button, definitions, h, toast } from "./dom.js";
import { labelled, labelOf, named, prose, sign, zoomer } from "./marks.js";
import { tableElement } from "./table.js";

const LONGEST_VERDICT = 120;

/** @param {string} text */
export async function copy(text) {
  if (!navigator.clipboard) throw new Error("The browser allows copying only over HTTPS. Select the text instead.");
  await navigator.clipboard.writeText(text);
  toast("Copied.");
}

/** @param {FigureView} figure @param {() => unknown} [explain] @param {Record<string, string>} [about] */
export function figureElement({ label, text, unit, exact, level, note }, explain, about) {
  const value = explain ? button(text, explain, "figure") : h("span", {}, text);
  return h(
    "div",
    { class: text.length > 12 ? "stat wordy" : "stat", "data-level": level },
    !!label && h("p", { class: "label" }, labelled(label, about)),
    h("p", { class: "value", title: exact }, value, " ", h("small", {}, unit)),
    !!(note || level) && h("p", { class: "note" }, sign(level), h("span", {}, note)),
  );
}

/** @param {EventView} event @param {Record<string, string>} about @param {(stretch: Stretch) => unknown} [zoom] */
const eventElement = ({ subject, text, when, level, figure, stretch }, about, zoom) =>
  h(
    "li",
    { "data-level": level, ...(stretch && zoom && { class: "zooms", onclick: () => zoom(stretch) }) },
    sign(level),
    h(
      "p",
      {},
      !!subject && h("strong", {}, ...named(subject, about)),
      h("span", {}, text),
      !!when && h("time", {}, stretch && zoom ? zoomer(when) : when),
    ),
    figure && figureElement(figure),
  );

/**
 * @param {ResultView} view
 * @param {{tables?: TableSource[], chart?: HTMLElement, small?: HTMLElement, explain?: () => unknown}} [own]
 *   Where each table's rows are; a plot, or a small one beside the figures; and what a click on a figure does.
 */
export function resultElement(view, { tables = [], chart, small, explain } = {}) {
  const { title, headline, level, range, about, repeat } = view;
  /** @param {[string, string][]} pairs */
  const facts = (pairs) =>
    pairs.length > 0 && definitions(pairs.map(([name, text]) => [name, h("span", {}, ...prose(text))]));
  const command =
    !!repeat &&
    h(
      "div",
      { class: "command" },
      h("code", {}, repeat),
      button("Copy", () => copy(repeat), "quiet"),
    );
  const [method, remarks] = [facts(Object.entries(view.method)), view.notes.filter((note) => note.level)];
  const beside = [view.subject, range].map((text) => !!text && h("span", {}, text));
  const heading = [!!title && h("strong", {}, labelled(title, about)), ...beside];
  // Only a result that describes channels is known to be about them. In any other, a name may be an order's or a file's.
  const verdict = Object.keys(about).length && !headline.includes("`") ? labelOf(headline, about) : headline;
  const zoom =
    chart && ((/** @type {Stretch} */ detail) => chart.dispatchEvent(new CustomEvent("stretch", { detail })));
  const subject = title || view.figures[0]?.label;
  return h(
    "div",
    { class: "result" },
    heading.some(Boolean) && h("p", { class: "heading" }, ...heading),
    !!headline &&
      h(
        "p",
        { class: headline.length > LONGEST_VERDICT ? "verdict wordy" : "verdict", "data-level": level },
        sign(level),
        h("span", { title: verdict === headline ? undefined : headline }, ...prose(verdict)),
      ),
    view.figures.length > 0 &&
      h("div", { class: "figures" }, ...view.figures.map((one) => figureElement(one, explain, about)), small),
    view.events.length > 0 && h("ul", { class: "events" }, ...view.events.map((one) => eventElement(one, about, zoom))),
    ...remarks.map((one) =>
      h("p", { class: "remark", "data-level": one.level }, sign(one.level), h("span", {}, ...prose(one.text))),
    ),
    chart ?? (!!view.drawing && h("pre", { tabindex: "0" }, view.drawing)),
    ...view.tables.map((table, at) => {
      const name = [subject, subject && table.name === "table" ? "" : table.name, range].filter(Boolean).join(" ");
      return tableElement(table, tables[at], name, about, zoom);
    }),
    facts(view.notes.filter((note) => !note.level).map((note) => [note.label, note.text])),
    (method || command) && h("details", { class: "method" }, h("summary", {}, "How this was found"), method, command),
  );
}

/** The shape of a line, with no axes. `load` is called once it scrolls into view. @param {() => Promise<Line | undefined>} load */
export function smallPlot(load) {
  const element = h("div", { class: "small-plot" });
  whenInView(element, async () => {
    const line = await load().catch(() => undefined); // the figure stands without it
    if (line && line.x.length > 1) element.append(shapeOf(line));
  });
  return element;
}

/** @param {Line} line */
export function shapeOf({ name, x, y }) {
  const known = y.filter((value) => value !== null);
  const [low, high, length] = [Math.min(...known), Math.max(...known), x[x.length - 1] - x[0]];
  const steps = y.map((value, at) => {
    if (value === null) return "";
    const height = high > low ? (high - value) / (high - low) : 0.5;
    return `${at && y[at - 1] !== null ? "L" : "M"}${(1000 * (x[at] - x[0])) / length} ${100 * height}`;
  });
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  const looks = {
    viewBox: "0 -3 1000 106",
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": `Course of ${name}`,
  };
  for (const [key, value] of Object.entries(looks)) svg.setAttribute(key, value);
  path.setAttribute("d", steps.join(""));
  svg.append(path);
  return svg;
}
