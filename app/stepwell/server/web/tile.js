// One tile of a board. It keeps its plots from one refresh to the next, so a wall can run for weeks.

import { blockElements } from "./blocks.js";
import { extentOf, widened } from "./charts.js";
import { fill, h } from "./dom.js";
import { labelOf, prose, remark } from "./marks.js";
import { showStretch } from "./picker.js";
import { plotElement } from "./plot.js";
import { shapeOf } from "./result.js";

/** @param {Record<string, string>} overdue */
function oldData(overdue) {
  const [oldest, ...others] = Object.entries(overdue).sort(([, a], [, b]) => Date.parse(a) - Date.parse(b));
  const more = others.length ? `, and ${others.length} more ${others.length > 1 ? "channels are" : "is"} late` : "";
  return oldest && remark("warning", "Old data.", `${oldest[0]} ends ${showStretch(Date.parse(oldest[1]))}${more}.`);
}

/** A name without its range, since the board may give another. @param {ResultView} view @param {Chart} [chart] */
function subjectOf({ title, figures, headline, about }, chart) {
  const isPlot = chart && !figures.length && !headline;
  if (isPlot && chart.axis === "time")
    return [...chart.lines, ...chart.strips].map((one) => labelOf(one.name, chart.about)).join(", ");
  return labelOf(title || (figures.length === 1 ? figures[0].label : ""), about);
}

/** Its plain notes fold away, and the heading of a sole result is the tile's. @param {Block} block @param {boolean} isSole */
function shortened(block, isSole) {
  if (!block.result) return block;
  const { notes, method, figures, title } = block.result;
  const plain = notes.flatMap((note) => (note.level ? [] : [note.text])).join("\n");
  const unnamed = !title && figures.length === 1 ? [{ ...figures[0], label: "" }] : figures;
  const heading = isSole ? { title: "", subject: "", range: "", figures: unnamed } : {};
  return {
    ...block,
    result: {
      ...block.result,
      ...heading,
      notes: notes.filter((note) => note.level),
      method: plain ? { notes: plain, ...method } : method,
    },
  };
}

/** @param {(stretch: Stretch | null) => unknown} zoom What a drag across one of its plots does. */
export function tileElement(zoom) {
  const [title, range, controls, notices] = [h("h2"), h("small"), h("span"), h("div", { class: "notices" })];
  const body = h("div", { class: "answer", tabindex: "0" }, h("p", { class: "muted" }, "Loading…"));
  const element = h("section", { class: "card tile" }, h("header", {}, title, controls, range), notices, body);
  /** @type {Map<string, ReturnType<typeof plotElement> & {figure: HTMLElement}>} */
  const plots = new Map();
  let [drawn, time, names] = ["", "", { given: "", found: "", asked: "" }];
  /** @param {Partial<typeof names>} changes */
  function name(changes) {
    names = { ...names, ...changes };
    element.ariaLabel = title.textContent = names.given || names.found || names.asked;
  }

  /** @param {string} key @param {Chart} chart */
  function figureOf(key, chart) {
    if (!plots.has(key)) {
      const plot = plotElement(({ stretch }) => chart.axis === "time" && stretch !== undefined && zoom(stretch));
      plots.set(key, { ...plot, figure: h("figure", { class: "chart" }, ...plot.elements) });
    }
    const plot = plots.get(key);
    plot?.show(chart, { stretch: chart.axis === "time" ? extentOf(chart) : null }).catch(() => (drawn = ""));
    return plot?.figure;
  }
  /** A lone figure has a small plot, as it has in a thread. @param {Chart[]} charts @param {string} step @param {ResultView} view */
  function beside(charts, step, view) {
    const line = charts[0]?.lines[0];
    if (!charts.length) return {};
    if (view.figures.length === 1 && !view.drawing && !view.events.length && !view.tables.length)
      return { small: line?.x.length > 1 ? h("div", { class: "small-plot" }, shapeOf(line)) : undefined };
    const onstretch = (/** @type {CustomEvent<Stretch>} */ event) => zoom(widened(event.detail));
    const figures = charts.map((one, at) => figureOf(`${step} ${at} ${one.axis}`, one));
    return { chart: h("div", { class: "charts", onstretch }, ...figures) };
  }
  return {
    element,
    /** @param {Tile} tile @param {Child} control */
    describe(tile, control) {
      name({ given: tile.title, asked: tile.request });
      fill(controls, control);
    },
    /** @param {TileView} view */
    show(view) {
      const { blocks, charts, problem, overdue } = view;
      time = view.time;
      element.dataset.state = problem ? "failed" : Object.keys(overdue).length ? "old" : "fresh";
      fill(notices, problem ? remark("alarm", "This tile failed.", problem) : oldData(overdue));
      const [first, ...others] = blocks.filter((block) => block.result);
      const sole = others.length ? undefined : first;
      const found = sole?.result && subjectOf(sole.result, charts[sole.step]?.[0]);
      // The request may name another range than the tile now has.
      const other = view.during && (first?.result?.subject || first?.step.replaceAll("_", " ") || "Answer");
      if (blocks.length) name({ found: found || other });
      [range.textContent, range.title] = [view.during || (sole?.result?.range ?? ""), sole?.result?.range ?? ""];
      const content = JSON.stringify([blocks, charts]);
      if (content === drawn) return;
      drawn = content;
      const undrawn = { ...charts };
      const parts = blockElements(
        blocks.map((block) => shortened(block, block === sole)),
        {
          lead: prose,
          result({ step }, result) {
            const own = undrawn[step] ?? [];
            undrawn[step] = [];
            return beside(own, step, result);
          },
        },
      );
      fill(body, ...parts);
      // A failure keeps the tile's place, so that the others do not move.
      if (parts.length) element.classList.toggle("wide", !!body.querySelector(".charts, .table, .events"));
    },
    /** What it shows stays, and is marked as no longer current. @param {string} cause */
    showCutOff(cause) {
      element.dataset.state = "cut-off";
      const since = time ? `Not refreshed since ${showStretch(Date.parse(time))}.` : "Not loaded.";
      fill(notices, remark("warning", since, cause));
    },
  };
}
