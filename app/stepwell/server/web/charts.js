// Charts that can be explored. Each move in time fetches the data for the stretch in view.

import { get, Refused, threadPath } from "./api.js";
import { ask, attempt, button, debounced, dialog, field, fill, h, messageOf, problem } from "./dom.js";
import { labelOf } from "./marks.js";
import { inWords, pickTime, rounded, showStretch } from "./picker.js";
import { plotElement } from "./plot.js";
import { axesOf, loadPlotly } from "./plotting.js";
import { hasRole } from "./session.js";

const MOST_ADDED = 8;
const HOURS = { "1 hour": 1, "8 hours": 8, "24 hours": 24, "7 days": 168, "30 days": 720 };
/** Each gives the new ends as shares of the stretch in view. @type {[string, string, number, number][]} */
const MOVES = [
  ["←", "Earlier", -0.5, 0.5],
  ["+", "Zoom in", 0.25, 0.75],
  ["−", "Zoom out", -0.5, 1.5],
  ["→", "Later", 0.5, 1.5],
];

/** @param {Stretch | null} stretch */
export const windowOf = (stretch) => ({ start: stretch?.[0], end: stretch?.[1] });

/** @param {HTMLElement} element @param {() => unknown} work */
export function whenInView(element, work) {
  const observer = new IntersectionObserver((seen) => {
    if (!seen.some((one) => one.isIntersecting)) return;
    observer.disconnect();
    work();
  });
  observer.observe(element);
}

/**
 * A step's charts. They are fetched once they scroll into view, and an event `stretch` zooms them.
 * @param {ThreadControls} thread @param {number} turn @param {string} key
 * @param {boolean} isExtra Nobody asked for them, so it is no fault if the step cannot be drawn.
 */
export function chartsElement(thread, turn, key, isExtra = false) {
  const element = h("div", { class: "charts" }, h("p", { class: "placeholder" }, "Drawing…"));
  /** @param {Stretch | null} stretch @returns {Promise<Chart[]>} */
  const fetchCharts = (stretch) => get(`${threadPath(thread.id)}/turns/${turn}/charts`, { key, ...windowOf(stretch) });
  /** @type {Promise<ReturnType<typeof explorer>[]> | undefined} */
  let loading;
  async function load() {
    try {
      const [charts] = await Promise.all([fetchCharts(null), loadPlotly()]);
      const figures = charts.map((chart, at) => explorer(chart, async (own) => (await fetchCharts(own))[at], thread));
      fill(element, ...figures.map((figure) => figure.element));
      return figures;
    } catch (error) {
      loading = undefined;
      if (isExtra && error instanceof Refused) fill(element, h("small", {}, `No plot. ${error.message}`));
      else fill(element, problem(error), button("Try again", show));
      return [];
    }
  }
  const show = () => (loading ??= load());
  whenInView(element, show);
  element.addEventListener("stretch", async (event) => {
    for (const figure of await show()) figure.zoomTo(/** @type {CustomEvent<Stretch>} */ (event).detail);
    element.scrollIntoView({ block: "nearest" });
  });
  return element;
}

/** The time that it covers, and every point of it. @param {Chart} chart @returns {Stretch} */
export function extentOf({ span, lines, strips }) {
  const times = [
    ...lines.flatMap(({ x }) => (x.length ? [x[0], x[x.length - 1] + 1] : [])),
    ...strips.flatMap(({ states }) => (states.length ? [states[0][0], states[states.length - 1][1]] : [])),
  ];
  return span && !times.length ? span : [Math.min(...times, ...(span ?? [])), Math.max(...times, ...(span ?? []))];
}

/** What `whole` has and `part` lacks stays, empty, so that no line changes its colour. @param {Chart} whole @param {Chart} part */
function inPlaceOf(whole, part) {
  /** @template {{name: string}} Named @param {Named[]} known @param {Named[]} found @param {Partial<Named>} nothing */
  const matched = (known, found, nothing) => [
    ...known.map((one) => found.find(({ name }) => name === one.name) ?? { ...one, ...nothing }),
    ...found.filter((one) => known.every(({ name }) => name !== one.name)),
  ];
  const lines = matched(whole.lines, part.lines, { x: [], y: [], spread: null });
  return { ...part, title: whole.title, lines, strips: matched(whole.strips, part.strips, { states: [] }) };
}

/**
 * The lowest, mean and highest of a line's points in a stretch. A thinned line keeps its peaks but not its mean, so
 * that is given only if all its points together have the mean of its samples.
 * @param {Line} line @param {Stretch} stretch @returns {Line["spread"]}
 */
function spreadIn({ x, y, spread }, [start, end]) {
  if (!spread) return null;
  const meanOf = (/** @type {number[]} */ values) => values.reduce((sum, one) => sum + one, 0) / values.length;
  const [all, seen] = [y, y.filter((_, at) => x[at] >= start && x[at] < end)].map((own) =>
    own.filter((one) => one !== null),
  );
  if (!seen.length) return [null, null, null];
  const isWhole = Math.abs(meanOf(all) - (spread[1] ?? Number.NaN)) <= 1e-9 * meanOf(all.map(Math.abs));
  return [Math.min(...seen), isWhole ? meanOf(seen) : null, Math.max(...seen)];
}

/**
 * @param {Chart} whole @param {(stretch: Stretch) => Promise<Chart>} fetchPart
 * @param {ThreadControls} [thread] With none, it stands alone on the project's data, and fills a dialog.
 */
export function explorer(whole, fetchPart, thread) {
  const isTimed = whole.axis === "time";
  const home = isTimed ? (!thread && whole.span) || extentOf(whole) : null;
  /** The channels that were added, as they were first drawn. @type {Map<string, Chart>} */
  const added = new Map();
  /** @type {NonNullable<PlotView["levels"]>} */
  const levels = new Map();
  // What is drawn changes only once its data is there. Further moves count from the stretch that is `aimed` at.
  let [stretch, aimed, chart, moves] = [home, home, whole, 0];
  /** @param {string} name @param {Stretch | null} own @returns {Promise<Chart>} */
  const fetchChannel = (name, own) => get("channel", { name, thread: thread?.id, ...windowOf(own) });

  function redraw() {
    const isEmpty = (/** @type {Line} */ { x, y }) => y.every((one, at) => one === null || x[at] < (stretch?.[0] ?? 0));
    const isBlank = isTimed && chart.lines.every(isEmpty) && chart.strips.every(({ states }) => !states.length);
    remark.textContent = isBlank ? `No data in this stretch. ${chart.remark}` : "";
    if (isTimed && stretch) range.textContent = showStretch(...stretch);
    reset.disabled = stretch === home && !levels.size;
    return plot.show(chart, { stretch, levels, asked: (thread && home) || undefined });
  }
  /** @param {Stretch} own */
  async function chartFor(own) {
    const others = [...added].map(async ([name, first]) => inPlaceOf(first, await fetchChannel(name, own)));
    const fixed = {
      ...whole,
      span: null,
      lines: whole.lines.map((line) => ({ ...line, spread: spreadIn(line, own) })),
    };
    const mine = own === home ? whole : whole.has_finer ? fetchPart(own).then((part) => inPlaceOf(whole, part)) : fixed;
    const all = await Promise.all([mine, ...others]);
    const lines = all.flatMap((one, at) => one.lines.map((line) => ({ ...line, isAdded: at > 0 })));
    const about = Object.assign({}, whole.about, ...all.map((one) => one.about));
    return { ...all[0], about, lines, strips: all.flatMap((one) => one.strips) };
  }
  /** A chart that has nothing beyond its own range stays within it, and shows no false blank. @param {Stretch} wanted */
  function allowed(wanted) {
    const [start, end] = rounded([Math.max(wanted[0], -2e12), Math.min(wanted[1], 3e13)]);
    if (whole.has_more || !home) return /** @type {Stretch} */ ([start, end]);
    const first = Math.max(home[0], Math.min(start, home[1] - (end - start)));
    return end - start >= home[1] - home[0] ? home : /** @type {Stretch} */ ([first, first + end - start]);
  }
  /** @param {Stretch | null} wanted */
  async function go(wanted) {
    const move = ++moves;
    aimed = wanted && isTimed && wanted !== home && wanted !== stretch ? allowed(wanted) : wanted;
    element.ariaBusy = "true";
    const found = isTimed && aimed ? await chartFor(aimed).catch((error) => new Error(messageOf(error))) : whole;
    if (move !== moves) return;
    if (found instanceof Error) aimed = stretch;
    else [stretch, chart] = [aimed, found];
    fill(trouble, found instanceof Error && problem(`The plot stays as it was. ${found.message}`));
    await redraw();
    element.ariaBusy = "false";
  }
  function goHome() {
    levels.clear();
    return go(home);
  }
  /** @param {number} from @param {number} to */
  function move(from, to) {
    const [start, end] = aimed ?? [0, 0];
    return go([start + from * (end - start), start + to * (end - start)]);
  }

  function chooseTime() {
    const middle = stretch ? (stretch[0] + stretch[1]) / 2 : 0;
    /** @param {(length: number) => number} end @returns {[string, () => unknown][]} */
    const lengths = (end) =>
      Object.entries(HOURS).map(([label, hours]) => [
        label,
        () => go([end(hours * 36e5) - hours * 36e5, end(hours * 36e5)]),
      ]);
    /** @type {Parameters<typeof pickTime>[2]} */
    const offers = [["Around the middle of the plot", lengths((length) => middle + length / 2)]];
    pickTime(stretch, go, whole.has_more ? [...offers, ["Up to now", lengths(Date.now)]] : offers);
  }
  function chooseLevels() {
    const axes = axesOf(chart).map((name) => {
      const inputs = [0, 1].map((at) =>
        h("input", { type: "number", step: "any", placeholder: "auto", value: levels.get(name)?.[at]?.toPrecision(6) }),
      );
      const fields = ["Lowest", "Highest"].map((side, at) => field(name ? `${side} (${name})` : side, inputs[at]));
      return { name, inputs, row: h("div", { class: "pair" }, ...fields) };
    });
    function submit() {
      if (axes.some(({ inputs }) => inputs[0].valueAsNumber >= inputs[1].valueAsNumber))
        throw new Error("The highest value must be above the lowest.");
      for (const { name, inputs } of axes)
        levels.set(
          name,
          inputs.map((one) => (one.value ? one.valueAsNumber : null)),
        );
      return redraw();
    }
    ask("Vertical axis", "Show", submit, ...axes.map((axis) => axis.row));
  }
  function chooseChannel() {
    const [input, list] = [
      h("input", { required: true, autocomplete: "off", maxlength: "1000" }),
      h("ul", { class: "plain found" }),
    ];
    const isDrawn = (/** @type {string} */ name) => [...chart.lines, ...chart.strips].some((one) => one.name === name);
    async function submit(name = input.value.trim()) {
      if (added.size >= MOST_ADDED) throw new Error(`Up to ${MOST_ADDED} channels can be added to a plot.`);
      const first = await fetchChannel(name, stretch);
      if (added.has(name) || [...first.lines, ...first.strips].some((one) => isDrawn(one.name)))
        throw new Error(`The plot has ${name} already.`);
      const absent = { name, x: [], y: [], unit: "", limits: [], spread: null };
      added.set(name, first.lines.length || first.strips.length ? first : { ...first, lines: [absent] });
      await go(stretch);
    }
    /** @param {ListedChannel} channel */
    const offer = ({ name, description }) =>
      h("li", {}, h("button", { type: "button", onclick: () => take(name) }, name, h("small", {}, description)));
    /** @param {string} name */
    function take(name) {
      input.value = name;
      input.form?.requestSubmit();
    }
    const search = debounced(async (isLatest) => {
      /** @type {ListedChannel[]} */
      const found = await get("channels", { search: input.value, thread: thread?.id }).catch(() => []);
      if (isLatest()) fill(list, ...found.filter(({ name }) => !isDrawn(name)).map(offer));
    });
    input.addEventListener("input", search);
    search();
    ask("Add a channel", "Add", submit, field("Its name, words that describe it, or a formula", input), list);
  }
  /** @param {string} name */
  function remover(name) {
    const key = [...added].find(([, one]) => [...one.lines, ...one.strips].some((own) => own.name === name))?.[0];
    const remove = () => added.delete(key ?? "") && go(stretch);
    return key !== undefined && sign("×", `Remove ${name}`, remove);
  }
  function fillScreen() {
    const place = h("div");
    place.style.height = `${element.offsetHeight}px`;
    element.replaceWith(place);
    fullScreen(labelOf(whole.title, whole.about), element).addEventListener("close", () => {
      place.replaceWith(element);
      full.focus();
    });
  }
  function askAbout() {
    element.closest("dialog")?.close();
    const covered = (stretch === home ? whole.span : chart.span) ?? stretch;
    if (covered) thread?.draft(` ${inWords(covered)}`);
  }

  const plot = plotElement((change) => {
    for (const [name, ends] of change.levels) levels.set(name, ends);
    return change.stretch === null ? goHome() : change.stretch ? go(change.stretch) : redraw();
  }, remover);
  const [range, reset] = [button("", chooseTime, "range"), button("Reset", goHome, "quiet")];
  const [trouble, remark] = [h("div"), h("p", { class: "blank", role: "status" })];
  const full = button("Full screen", fillScreen, "quiet to-full");
  range.title = "Choose the time range";
  const steering = isTimed
    ? [range, ...MOVES.map(([own, label, from, to]) => sign(own, label, () => move(from, to)))]
    : [];
  const scale = whole.lines.length > 0 && button("Y axis", chooseLevels, "quiet");
  const adder = hasRole("operator") && button("Add a channel", chooseChannel, "quiet");
  const asker = thread?.canChange && button("Ask about this stretch", askAbout, "quiet");
  const element = h(
    "figure",
    { class: "chart" },
    h("div", { class: "tools" }, h("span", {}, ...steering, reset), scale, full),
    trouble,
    remark,
    ...plot.elements,
    isTimed && h("div", { class: "tools" }, h("span", {}, adder), asker),
  );
  attempt(redraw);
  return { element, zoomTo: (/** @type {Stretch} */ own) => isTimed && attempt(() => go(widened(own))) };
}

/** With as much again on each side, or half an hour around an event that has no length. @param {Stretch} stretch @returns {Stretch} */
export const widened = ([start, end]) => [start - (end - start || 18e5), end + (end - start || 18e5)];

/** @param {string} text @param {string} label @param {() => unknown} action */
const sign = (text, label, action) =>
  h(
    "button",
    { type: "button", class: "quiet", "aria-label": label, title: label, onclick: () => attempt(action) },
    text,
  );

/** @param {string} title @param {HTMLElement} figure */
export function fullScreen(title, figure) {
  const element = dialog(title, figure);
  element.classList.add("full");
  return element;
}
