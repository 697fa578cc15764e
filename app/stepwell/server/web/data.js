// The Data screen: the project's channels, and the user's uploads.

import { call, get } from "./api.js";
import { explorer, fullScreen, whenInView, windowOf } from "./charts.js";
import { ask, button, debounced, h, messageOf } from "./dom.js";
import { showStretch } from "./picker.js";
import { valuesOf } from "./plotting.js";
import { figureElement, shapeOf } from "./result.js";
import { empty, loaded, screen } from "./screens.js";
import { me } from "./session.js";
import { showTime } from "./times.js";
import { chooseFile, showSize, uploadLink } from "./uploads.js";
import { sectionElements } from "./welcome.js";

/** A state is drawn as a line with a height for each value. @param {Chart} chart @returns {Line | undefined} */
function lineOf({ lines: [line], strips: [strip] }) {
  if (!strip) return line;
  const [values, x] = [valuesOf(strip), strip.states.flatMap((one) => [one[0], one[1]])];
  const y = x.map((_, at) => values.indexOf(strip.states[at >> 1][2]));
  return { name: strip.name, x, y, unit: "", limits: [], spread: null };
}

/** @param {Chart} chart @param {Line} line @param {ListedChannel} channel @returns {FigureView} */
function latestOf({ strips, remark }, { x, y, unit }, { low, high }) {
  const at = y.findLastIndex((one) => one !== null);
  const [value, state] = [y[at] ?? 0, strips[0]?.states.at(-1)?.[2]];
  const breach = !state && (value < (low ?? value) ? "Too low" : value > (high ?? value) && "Too high");
  const note = [breach, remark, showStretch(x[at])].filter(Boolean).join(" · ");
  const level = remark ? "warning" : breach ? "alarm" : "";
  return { label: "", text: state ?? String(Number(value.toPrecision(7))), unit, exact: "", level, note };
}

/** Its samples are read once it scrolls into view. @param {ListedChannel} channel */
function channelElement(channel) {
  const { name, description } = channel;
  /** @param {Stretch | null} stretch @returns {Promise<Chart>} */
  const fetchChart = (stretch) => get("channel", { name, ...windowOf(stretch) });
  const open = async () =>
    fullScreen(description ? `${description} (${name})` : name, explorer(await fetchChart(null), fetchChart).element);
  const about = [h("h2", {}, button(name, open, "link")), h("small", {}, description)];
  const element = h("section", { class: "card channel" }, ...about);
  whenInView(element, async () => {
    try {
      const chart = await fetchChart(null);
      const line = lineOf(chart);
      if (!line?.y.some((one) => one !== null)) throw new Error("It has no value.");
      const shape = h("div", { class: "small-plot" }, line.x.length > 1 && shapeOf(line));
      element.append(figureElement(latestOf(chart, line, channel)), shape);
    } catch (error) {
      element.append(h("small", {}, messageOf(error)));
    }
  });
  return element;
}

/** @returns {View} */
export function dataScreen() {
  const search = h("input", {
    type: "search",
    placeholder: "Search by name, or describe the channels",
    "aria-label": "Search the data",
  });
  const channels = loaded(async () => {
    const query = { search: search.value };
    /** @type {[ListedChannel[], Block[][]]} */
    const [listed, sections] = await Promise.all([get("channels", query), get("data", query)]);
    if (!listed.length && !sections.length) return [empty("This project has no data to browse.")];
    return [h("div", { class: "channels" }, ...listed.map(channelElement)), ...sectionElements(sections)];
  });
  /** @param {Upload} upload */
  function uploadElement(upload) {
    const submit = () => call("DELETE", `uploads/${upload.id}`).then(() => uploads.load());
    const remove = () =>
      ask(
        "Delete the upload",
        "Delete",
        submit,
        h("p", {}, `Threads about ${upload.name} keep their answers, but cannot read it again.`),
      );
    const about = h(
      "span",
      {},
      h("a", { href: uploadLink(upload) }, upload.name),
      ` · ${showSize(upload.size)} · ${showTime(upload.time)}`,
    );
    return h("li", { class: "tools" }, about, button("Delete", remove, "quiet"));
  }
  const uploads = loaded(async () => {
    /** @type {Upload[]} */
    const own = await get("uploads");
    const limit = h(
      "p",
      { class: "muted" },
      `Drop a file of up to ${showSize(me.max_upload_bytes)} anywhere on the page. Only you can use it.`,
    );
    return [
      h(
        "section",
        { class: "card" },
        h("h2", {}, "Your uploads"),
        limit,
        own.length > 0 && h("ul", { class: "plain" }, ...own.map(uploadElement)),
      ),
    ];
  });
  search.addEventListener("input", debounced(channels.load, 250));
  for (const part of [channels, uploads]) part.load();
  return { element: screen("Data", button("Upload a file", chooseFile), search, channels.element, uploads.element) };
}
