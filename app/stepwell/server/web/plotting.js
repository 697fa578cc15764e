// Turns a chart into Plotly's traces and layout.

import { h } from "./dom.js";
import { labelOf } from "./marks.js";
import { clockTime } from "./times.js";

const LONGEST_LABEL = 26;
export const COLOURS = 6;
const STRIP_HEIGHT = 36;

/** @type {Promise<unknown> | undefined} */
let loading;

/** Plotly is large, so it is fetched only for the first chart. */
export function loadPlotly() {
  loading ??= new Promise((onload, fail) => {
    const onerror = () => {
      loading = undefined;
      fail(new Error("The plotting library could not be loaded."));
    };
    document.head.append(h("script", { src: "web/plotly.js", onload, onerror }));
  });
  return loading;
}

/** Plotly reads tags, and templates such as `%{x}`, in its labels. @param {string} text */
const plain = (text) => text.replace(/[&<>%$]/g, (sign) => `&#${sign.charCodeAt(0)};`);

/** @param {string} name @param {Chart} chart */
const label = (name, chart) => plain(labelOf(name, chart.about));

/** @param {string} name */
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** Lines with no unit or scale each get an axis of their own. @param {Line} line @param {Chart} chart */
const axisOf = (line, chart) => line.unit || (chart.axis === "time" ? line.scale || line.name : "");

/** What tells the vertical axes apart, from the top. @param {Chart} chart */
export const axesOf = (chart) => [...new Set(chart.lines.map((line) => axisOf(line, chart)))];

/** @param {Chart["strips"][number]} strip */
export const valuesOf = (strip) => [...new Set(strip.states.map(([, , name]) => name))].sort();

/** @param {Chart} chart */
export const heightOf = (chart) =>
  chart.style === "dots" ? 380 : 90 + 150 * axesOf(chart).length + STRIP_HEIGHT * chart.strips.length;

/** A trace of bars for each value, or for each colour if there are more values than colours. @param {Chart} chart @param {string} yaxis */
function stripTraces(chart, yaxis) {
  return chart.strips.flatMap((strip, row) => {
    const names = valuesOf(strip);
    const places = new Map(names.map((name, at) => [name, at % COLOURS]));
    return names.slice(0, COLOURS).map((first, at) => {
      const own = strip.states.filter(([, , name]) => places.get(name) === at);
      return {
        type: "bar",
        orientation: "h",
        name: plain(first),
        yaxis,
        y: own.map(() => -row),
        base: own.map(([start]) => clockTime(start)),
        x: own.map(([start, end]) => wallTime(end) - wallTime(start)),
        width: 0.8,
        text: own.map(([, , name]) => plain(name)),
        textposition: names.length > COLOURS ? "inside" : "none",
        insidetextanchor: "middle",
        marker: { color: colour(`line-${at}`), line: { width: 0 } },
        hovertemplate: `${label(strip.name, chart)}: %{text}<extra></extra>`,
      };
    });
  });
}

/** The axis counts in clock time, in which a stretch across a change of the clocks has another length. @param {number} x */
const wallTime = (x) => Date.parse(`${clockTime(x).replace(" ", "T")}Z`);

/** @param {HTMLElement} element @param {Chart} chart @param {PlotView} view @param {Set<string>} hidden The names of lines. */
export function draw(element, chart, { stretch, levels, asked }, hidden) {
  const axes = axesOf(chart);
  /** @param {Line} line */
  const numberOf = (line) => String(axes.indexOf(axisOf(line, chart)) + 1).replace(/^1$/, "");
  /** @param {number} x */
  const place = (x) =>
    chart.axis === "time" ? clockTime(x) : chart.axis === "names" ? plain(chart.names[x] ?? "") : x;
  const isDots = chart.style === "dots";
  const traces = chart.lines.map((line, at) => ({
    type: chart.style === "bars" && !line.isAdded ? "bar" : "scatter",
    mode: isDots ? "markers" : line.x.length < element.clientWidth / 9 ? "lines+markers" : "lines",
    name: label(line.name, chart),
    visible: !hidden.has(line.name),
    cliponaxis: false,
    x: line.x.map(place),
    y: line.y,
    yaxis: `y${numberOf(line)}`,
    line: { width: 1.4, color: colour(`line-${at % COLOURS}`) },
    marker: { size: isDots ? 4 : 5, opacity: isDots ? 0.5 : 1, color: colour(`line-${at % COLOURS}`) },
    hovertemplate: `${isDots ? "%{x:.6~g}, " : ""}%{y:.6~g} ${plain(line.unit)}${isDots ? "<extra></extra>" : ""}`,
  }));
  const marked = chart.lines
    .filter((line) => line.marks?.length && !hidden.has(line.name))
    .map((line) => ({
      mode: "markers",
      x: line.marks?.map(([x]) => place(x)),
      y: line.marks?.map(([, y]) => y),
      yaxis: `y${numberOf(line)}`,
      marker: { symbol: "x", size: 8, color: colour("danger") },
      hoverinfo: "skip",
    }));
  /** @param {number} at */
  const limit = (at) => ({
    color: colour(chart.lines.length > 1 ? `line-${at % COLOURS}` : "danger"),
    width: 1.2,
    dash: "dash",
  });
  /** One shape for all, since thousands would be slow. @param {number[][]} spans @param {string} name */
  function bands(spans, name) {
    const edge = (/** @type {number} */ x) => String(place(x)).replace(" ", "_");
    const path = spans.map(([start, end]) => `M${edge(start)},0V1H${edge(end)}V0Z`).join("");
    const look = {
      layer: "below",
      fillcolor: colour(name),
      fillrule: "nonzero",
      line: { width: 1, color: colour(name) },
    };
    return path ? [{ type: "path", name, yref: "paper", path, ...look }] : [];
  }
  const sides =
    asked && stretch
      ? [
          [stretch[0], Math.min(asked[0], stretch[1])],
          [Math.max(asked[1], stretch[0]), stretch[1]],
        ]
      : [];
  const shapes = [
    ...bands(
      sides.filter(([start, end]) => start < end),
      "unasked",
    ),
    ...bands(chart.shaded, "shade"),
    ...chart.notes.map(([x]) => ({
      type: "line",
      yref: "paper",
      y0: 0,
      y1: 1,
      x0: place(x),
      x1: place(x),
      line: { width: 1, dash: "dot", color: colour("muted") },
    })),
    ...chart.lines.flatMap((line, at) =>
      (hidden.has(line.name) ? [] : line.limits).map((y) => ({
        type: "line",
        xref: "paper",
        x0: 0,
        x1: 1,
        yref: `y${numberOf(line)}`,
        y0: y,
        y1: y,
        line: limit(at),
      })),
    ),
  ];
  const annotations = chart.notes.map(([x, text]) => ({
    x: place(x),
    yref: "paper",
    y: 1,
    xanchor: "right",
    yanchor: "top",
    textangle: -90,
    showarrow: false,
    text: plain(text.length > LONGEST_LABEL ? `${text.slice(0, LONGEST_LABEL - 1)}…` : text),
    hovertext: plain(text),
  }));
  const grid = { gridcolor: colour("rule"), zeroline: false, automargin: true, ticklabelstandoff: 4 };
  const below = STRIP_HEIGHT * chart.strips.length;
  const share = below && below / (below + 150 * axes.length);
  const count = axes.length + Number(below > 0);
  const lowest = count > 1 ? count : "";
  const strips = {
    domain: [0, share],
    tickvals: chart.strips.map((_, row) => -row),
    ticktext: chart.strips.map((strip) => label(strip.name, chart)),
    showgrid: false,
    zeroline: false,
    fixedrange: true,
    automargin: true,
  };
  const upright = axes.map((axis, at) => {
    const edges = [1 - (at + 1) / axes.length + (at < count - 1 ? 0.08 / axes.length : 0), 1 - at / axes.length];
    const domain = edges.map((edge) => share + (1 - share) * edge);
    const own = chart.lines.length === 1 && chart.lines[0].name.length < 24 && chart.lines[0];
    // Over time the legend names it, and a low plot has room only for a unit.
    const isNamed = own && chart.axis !== "time" && (!own.unit || element.clientHeight > 220);
    const text = isNamed ? label(own.name, chart) + plain(own.unit && ` (${own.unit})`) : label(axis, chart);
    const title = { text, standoff: 8 };
    const [minallowed, maxallowed] = levels?.get(axis) ?? [];
    const scale = { autorange: true, autorangeoptions: { minallowed, maxallowed }, exponentformat: "none" };
    return [`yaxis${at ? at + 1 : ""}`, { ...grid, ...scale, domain, title }];
  });
  const layout = {
    width: element.clientWidth,
    height: element.clientHeight,
    margin: { l: 44, r: 12, t: 8, b: 36 },
    // A finger must be able to scroll past a plot.
    dragmode: matchMedia("(pointer: coarse)").matches && !element.closest("dialog") ? false : "zoom",
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: {
      family: "system-ui, sans-serif",
      size: 0.8 * Number.parseFloat(getComputedStyle(element).fontSize),
      color: colour("muted"),
    },
    showlegend: false,
    barmode: below ? "overlay" : "group",
    hovermode: isDots || !axes.length ? "closest" : "x unified",
    hoversubplots: "axis",
    hoverlabel: { bgcolor: colour("surface"), bordercolor: colour("edge"), font: { color: colour("text") } },
    shapes,
    annotations,
    xaxis: {
      ...grid,
      type: { time: "date", number: "linear", names: "category" }[chart.axis],
      anchor: `y${lowest}`,
      title: chart.across ? { text: label(chart.across, chart), standoff: 6 } : {},
      spikethickness: 1,
      spikecolor: colour("muted"),
      ...(stretch ? { range: chart.axis === "time" ? stretch.map(place) : [...stretch] } : { autorange: true }),
    },
    ...Object.fromEntries(upright),
    ...(below ? { [`yaxis${lowest}`]: strips } : {}),
  };
  return Plotly.react(element, [...traces, ...marked, ...stripTraces(chart, `y${lowest}`)], layout, {
    displayModeBar: false,
    showTips: false,
    doubleClick: "autosize",
  });
}
