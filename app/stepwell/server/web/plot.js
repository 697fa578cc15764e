// A plot and its legend. It fits its box and the theme, and frees its memory when it leaves the page.

import { attempt, fill, h } from "./dom.js";
import { labelled, labelOf } from "./marks.js";
import { axesOf, COLOURS, draw, heightOf, loadPlotly, valuesOf } from "./plotting.js";
import { instantOf } from "./times.js";

/** @type {Set<() => unknown>} */
const onScreen = new Set();
addEventListener("themechange", () => {
  for (const redraw of onScreen) redraw();
});

/** With four digits, or as many more as tell them apart. @param {(number | null)[]} values */
function showNumbers(values) {
  const known = values.filter((value) => value !== null);
  const [size, gap] = [Math.max(...known.map(Math.abs)), Math.max(...known) - Math.min(...known)];
  const digits = Math.min(12, Math.max(4, gap > 0 ? 2 + Math.ceil(Math.log10(size / gap)) : 0));
  const places = known.every(Number.isInteger) ? 0 : Math.max(0, digits - 1 - Math.floor(Math.log10(size)));
  const isFarFromOne = size > 0 && (size < 1e-4 || size >= 1e15);
  return values.map((value) => (isFarFromOne ? value?.toExponential(digits - 1) : value?.toFixed(places)) ?? "–");
}

/** @param {string} colour */
function swatch(colour) {
  const element = h("span", { class: "swatch" });
  element.style.background = `var(--${colour})`;
  return element;
}

/**
 * @param {(change: {stretch?: Stretch | null, levels: [string, number[]][]}) => unknown} ondrag A null stretch is a double click.
 * @param {(name: string) => Child} [beside] What to put after a line's name.
 */
export function plotElement(ondrag, beside) {
  const [plot, legend] = [h("div", { class: "plot", role: "img" }), h("div", { class: "key" })];
  /** @type {Set<string>} */
  const hidden = new Set();
  /** @type {[Chart, PlotView] | undefined} */
  let shown;

  /** @param {Chart} chart @param {Values} change */
  function onRelayout(chart, change) {
    const ends = (/** @type {string} */ axis) => {
      const own = /** @type {any} */ (plot).layout[axis].range;
      return Object.keys(change).some((key) => key.startsWith(`${axis}.range`)) ? own : undefined;
    };
    const read = (/** @type {unknown} */ x) => (chart.axis === "time" ? instantOf(String(x)) : Number(x));
    const levels = axesOf(chart).flatMap((name, at) => {
      const own = ends(`yaxis${at ? at + 1 : ""}`);
      return own ? [/** @type {[string, number[]]} */ ([name, own])] : [];
    });
    if (change["xaxis.autorange"]) return ondrag({ stretch: null, levels: [] });
    return (ends("xaxis") || levels.length > 0) && ondrag({ stretch: ends("xaxis")?.map(read), levels });
  }
  async function redraw() {
    await loadPlotly();
    if (!plot.isConnected) return onScreen.delete(redraw) && Plotly.purge(plot);
    if (!shown || !plot.clientWidth) return;
    const [chart, view] = shown;
    onScreen.add(redraw);
    const drawn = await draw(plot, chart, view, hidden);
    drawn.removeAllListeners("plotly_relayout");
    drawn.on("plotly_relayout", (change) => attempt(() => onRelayout(chart, change)));
  }
  /** @param {Line} line @param {number} at @param {boolean} hasFigures */
  function row({ name, unit, spread }, at, hasFigures) {
    const onclick = () => {
      if (!hidden.delete(name)) hidden.add(name);
      toggle.ariaPressed = String(!hidden.has(name));
      return attempt(redraw);
    };
    const state = { type: "button", "aria-pressed": String(!hidden.has(name)), title: "Show or hide", onclick };
    const label = labelled(name, shown?.[0].about);
    /** @type {HTMLElement} */
    const toggle = h("button", state, swatch(`line-${at % COLOURS}`), label, !!unit && h("small", {}, unit));
    const figures = hasFigures ? showNumbers(spread ?? [null, null, null]) : [];
    return h("tr", {}, h("th", { scope: "row" }, toggle, beside?.(name)), ...figures.map((text) => h("td", {}, text)));
  }
  /** @param {Chart} chart @param {PlotView} view */
  function show(chart, view) {
    shown = [chart, view];
    const hasFigures = chart.lines.some((line) => line.spread);
    const heads = ["lowest", "mean", "highest"].map((text) => h("th", { scope: "col" }, text));
    const lines = chart.lines.length > 1 || chart.axis === "time" ? chart.lines : [];
    const table = h(
      "table",
      {},
      hasFigures && h("thead", {}, h("tr", {}, h("td"), ...heads)),
      h("tbody", {}, ...lines.map((line, at) => row(line, at, hasFigures))),
    );
    const strips = chart.strips.map((strip) => {
      const values = valuesOf(strip).map((name, at) => h("span", {}, swatch(`line-${at}`), name));
      return h(
        "p",
        {},
        h("span", { title: strip.name }, `${labelOf(strip.name, chart.about)}:`),
        ...(values.length > COLOURS ? [] : values),
        beside?.(strip.name),
      );
    });
    const { stretch, asked } = view;
    const isOutside = !!stretch && !!asked && (stretch[0] < asked[0] || stretch[1] > asked[1]);
    const bands = [
      chart.shaded.length > 0 && !!chart.shading && h("span", {}, swatch("shade"), chart.shading),
      isOutside && h("span", {}, swatch("unasked"), "outside the answer's range"),
    ];
    fill(legend, lines.length > 0 && table, ...strips, bands.some(Boolean) && h("p", {}, ...bands));
    plot.ariaLabel = `Chart of ${labelOf(chart.title, chart.about)}`;
    plot.style.setProperty("--height", `${heightOf(chart)}px`);
    return redraw();
  }
  new ResizeObserver(() => redraw().catch(() => {})).observe(plot); // `show` reports a failure
  return { elements: [plot, legend], show };
}
