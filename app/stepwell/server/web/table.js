// A table. The server sorts, filters and writes it, so that each covers all its rows and not only those in view.

import { address, call, request } from "./api.js";
import { attempt, button, debounced, fill, h, plural } from "./dom.js";
import { named, sign, zoomer } from "./marks.js";

const FIRST_SHOWN = 100;
const MOST_SHOWN = 10_000;
const FEW = 12;

/** @param {Response} response */
async function save(response) {
  const name = response.headers.get("Content-Disposition")?.match(/filename\*=UTF-8''(.*)/)?.[1] ?? "table";
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: decodeURIComponent(name) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * @param {TableView} whole @param {TableSource} source @param {string} name For a download.
 * @param {Record<string, string>} about @param {(stretch: Stretch) => unknown} [zoom] For a click on a row that has a start and an end.
 */
export function tableElement(whole, source, name, about, zoom) {
  const { columns, numeric } = whole;
  let [sort, descending, limit, asked] = [-1, false, FIRST_SHOWN, 0];
  const isLong = columns.map((_, at) => whole.rows.some(({ cells }) => (about[cells[at]] ?? cells[at])?.length > 24));
  const looks = columns.map((_, at) => (isLong[at] ? "long" : numeric[at] ? "number" : undefined));
  const isWhole = whole.count > 0 && whole.rows.length === whole.count;
  const isEmpty = columns.map((_, at) => isWhole && whole.rows.every(({ cells, levels }) => !cells[at] && !levels[at]));
  const heads = columns.map((title, at) =>
    h(
      "th",
      { scope: "col", class: looks[at], hidden: isEmpty[at] },
      button(title || "–", () => sortBy(at)),
    ),
  );
  const [body, size] = [h("tbody"), h("span", { "aria-live": "polite" })];
  const scroller = h(
    "div",
    { class: "scroll", tabindex: "0" },
    h("table", {}, h("thead", {}, h("tr", {}, ...heads)), body),
  );
  const oninput = debounced(() => attempt(() => load(FIRST_SHOWN)));
  const filter = h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter the rows", oninput });
  const more = button("Show more", () => load(Math.min(limit * 10, MOST_SHOWN)), "quiet");

  /** @param {string} format @returns {[string, string, unknown?]} */
  function route(format) {
    const order = sort < 0 ? {} : { sort, descending: String(descending) };
    const query = address("", { ...order, filter: filter.value, limit, format, name: name.slice(0, 200) });
    return typeof source === "string" ? ["GET", `${source}&${query.slice(1)}`] : ["POST", `table${query}`, source];
  }
  /** @param {number} many */
  async function load(many) {
    const [own, isMore] = [++asked, many > limit];
    limit = many;
    const view = await call(...route("json"));
    if (own !== asked) return;
    for (const head of heads) head.removeAttribute("aria-sort");
    heads[sort]?.setAttribute("aria-sort", descending ? "descending" : "ascending");
    draw(view);
    if (!isMore) scroller.scrollTop = 0;
  }
  /** @param {number} at */
  function sortBy(at) {
    [descending, sort] = [at === sort && !descending, at];
    return load(limit);
  }
  /** @param {TableView} view */
  function draw({ rows, count }) {
    const lines = rows.map(({ cells, levels, stretch }) =>
      h(
        "tr",
        stretch && zoom ? { class: "zooms", onclick: () => zoom(stretch) } : {},
        ...cells.map((cell, at) =>
          h(
            "td",
            { class: looks[at], "data-label": columns[at], "data-level": levels[at], hidden: isEmpty[at] },
            sign(levels[at]),
            ...(stretch && zoom && columns[at] === "start" ? [zoomer(cell)] : cell ? named(cell, about) : []),
          ),
        ),
      ),
    );
    fill(body, ...lines);
    more.hidden = rows.length >= Math.min(count, MOST_SHOWN);
    const all = plural(whole.count, "row");
    const some = count < whole.count ? `${count.toLocaleString("en")} of ${all} match` : all;
    const rest = whole.left_out
      ? `; ${whole.left_out.toLocaleString("en")} more were not kept, and an export has all`
      : "";
    size.textContent = `${some}${rows.length < count ? `, ${rows.length.toLocaleString("en")} shown` : ""}${rest}`;
  }
  draw(whole);
  const downloads = [
    ["csv", "CSV"],
    ["xlsx", "Excel"],
  ].map(([format, label]) => button(`Download ${label}`, async () => save(await request(...route(format))), "quiet"));
  return h(
    "div",
    { class: `table${columns.length > 3 ? " many" : ""}${whole.count > FEW ? " tall" : ""}` },
    !["", "table"].includes(whole.name) && h("h3", { class: "caption" }, whole.name),
    scroller,
    h("div", { class: "tools" }, size, more, whole.count > FEW && filter, ...downloads),
  );
}
