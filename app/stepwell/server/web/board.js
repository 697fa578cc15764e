// A board: the alerts that are firing, and its tiles, which refresh by themselves. As a wall, it fills the screen.

import { address, call, Refused, request } from "./api.js";
import { boardLink, boardPath, editBoard, editTile, mayChange } from "./boards.js";
import { button, fill, h, messageOf } from "./dom.js";
import { remark } from "./marks.js";
import { inWords, pickTime, rounded, showStretch } from "./picker.js";
import { empty, screen } from "./screens.js";
import { tileElement } from "./tile.js";

const LOOK_AGAIN = 10_000;
const PATIENCE = 120_000;
/** A browser has six connections, and the rest of the page needs some. */
const AT_ONCE = 3;
const RANGES = [
  "the last hour",
  "the last 8 hours",
  "the last 24 hours",
  "the last 7 days",
  "the last 30 days",
  "today",
  "yesterday",
];
/** @type {Record<string, string>} */
const STATES = { firing: "is firing", no_data: "has no data", failing: "cannot be checked", stopped: "has stopped" };

/** @param {BoardView["alerts"][number]} alert */
function alertElement({ name, state, meaning, detail, acknowledged, silenced }) {
  const marks = [acknowledged && `Acknowledged by ${acknowledged.by}.`, silenced && `Silenced by ${silenced.by}.`];
  const text = [`${meaning}.`, detail, ...marks].filter(Boolean).join(" ");
  return remark(state === "firing" ? "alarm" : "warning", `${name} ${STATES[state]}:`, text);
}

/** @param {string} name @returns {View} */
export function boardScreen(name, isWall = false) {
  const [alerts, grid] = [h("div", { class: "notices", role: "status" }), h("div", { class: "tiles" })];
  const [updated, owned] = [h("small"), h("span")];
  /** `due` is when to ask for it next. @type {Map<string, ReturnType<typeof tileElement> & {due: number, isLoading?: boolean}>} */
  const tiles = new Map();
  /** @type {Board | undefined} */
  let board;
  /** This viewer's own range, which nobody else sees. @type {{words: string, stretch?: Stretch} | undefined} */
  let chosen;
  let [boardDue, described, told] = [0, "", ""];
  const during = () => chosen?.words ?? board?.during ?? "";

  /** @param {typeof chosen} own */
  function choose(own) {
    chosen = own;
    for (const tile of tiles.values()) tile.due = 0;
    showRange();
    tick();
  }
  /** @param {Stretch | null} stretch */
  const zoom = (stretch) =>
    choose(stretch ? { words: inWords(rounded(stretch)), stretch: rounded(stretch) } : undefined);
  function showRange() {
    const words = chosen?.stretch ? showStretch(...chosen.stretch) : during() || "as each was asked";
    range.textContent = words.replace(/^./, (first) => first.toUpperCase());
    reset.hidden = !chosen;
  }
  function chooseTime() {
    /** @type {[string, () => unknown][]} */
    const quick = ["", ...RANGES].map((words) => [
      words.replace("the ", "") || "as each was asked",
      () => choose({ words }),
    ]);
    pickTime(chosen?.stretch ?? null, zoom, [["Moving with the clock", quick]]);
  }
  /** @param {Board} now */
  function showBoard(now) {
    if (described === JSON.stringify(now)) return;
    [board, described] = [now, JSON.stringify(now)];
    for (const id of tiles.keys()) if (now.tiles.every((tile) => tile.id !== id)) tiles.delete(id);
    const canEdit = mayChange(now) && !isWall;
    const elements = now.tiles.map((tile) => {
      const own = tiles.get(tile.id) ?? { ...tileElement(zoom), due: 0 };
      tiles.set(tile.id, Object.assign(own, { due: 0 }));
      own.describe(tile, canEdit && button("Edit", () => editTile(now, tile, showBoard), "quiet"));
      return own.element;
    });
    fill(grid, ...elements, !elements.length && empty("It has no tiles. Choose Pin under an answer."));
    fill(owned, canEdit && button("Settings", () => editBoard(now, RANGES, showBoard), "quiet"));
    showRange();
    tick();
  }
  async function loadBoard() {
    boardDue = performance.now() + LOOK_AGAIN;
    /** @type {HTMLElement[]} */
    let lines;
    try {
      /** @type {BoardView} */
      const view = await call("GET", boardPath(name), undefined, { signal: AbortSignal.timeout(LOOK_AGAIN) });
      showBoard(view.board);
      lines = [...view.alerts.map(alertElement), ...(view.warning ? [remark("warning", "", view.warning)] : [])];
    } catch (error) {
      lines = [remark("warning", board ? "The alerts are not known." : "", messageOf(error))];
      if (error instanceof Refused && error.code === "no_such_name") {
        [board, described] = [undefined, ""];
        tiles.clear();
        fill(grid);
      }
    }
    const text = lines.map((line) => line.textContent).join();
    if (text !== told) fill(alerts, ...lines); // or a screen reader would say them all again
    told = text;
  }
  /** @param {string} id @param {NonNullable<ReturnType<typeof tiles.get>>} tile */
  async function loadTile(id, tile) {
    const [asked, refresh] = [during(), 1000 * (board?.refresh ?? 0)];
    [tile.isLoading, tile.due] = [true, Number.POSITIVE_INFINITY];
    let wait = LOOK_AGAIN;
    try {
      const path = address(`${boardPath(name)}/tiles/${id}`, { during: asked });
      const response = await request("GET", path, undefined, { signal: AbortSignal.timeout(PATIENCE) });
      const view = await response.json();
      if (asked === during()) tile.show(view);
      // Every viewer comes back when the result that they share is due, so none sees an older one.
      wait = refresh - 1000 * Number(response.headers.get("Age"));
      updated.textContent = `Updated ${showStretch(Date.parse(view.time))}`;
    } catch (error) {
      tile.showCutOff(messageOf(error));
    }
    [tile.isLoading, tile.due] = [false, Math.min(tile.due, performance.now() + Math.max(wait, 1000))];
    tick();
  }
  function tick() {
    if (document.hidden || !element.isConnected) return;
    if (boardDue <= performance.now()) loadBoard();
    const due = [...tiles].filter(([, tile]) => !tile.isLoading && tile.due <= performance.now());
    const room = AT_ONCE - [...tiles.values()].filter((tile) => tile.isLoading).length;
    for (const [id, tile] of due.sort(([, a], [, b]) => a.due - b.due).slice(0, Math.max(room, 0))) loadTile(id, tile);
  }
  function toWall() {
    location.hash = boardLink(name, "wall");
    return document.documentElement.requestFullscreen?.().catch(() => {}); // it is a wall without that too
  }
  const stayAwake = () => isWall && navigator.wakeLock?.request().catch(() => undefined);

  const [range, reset] = [button("…", chooseTime, "range"), button("Reset", () => choose(undefined), "quiet")];
  [range.title, reset.hidden] = ["Choose the time range", true];
  const wall = isWall ? h("a", { href: boardLink(name) }, "Leave") : button("Wall", toWall, "quiet");
  const element = screen(name, h("div", { class: "tools" }, updated, range, reset, owned, wall), alerts, grid);
  element.classList.add("board", ...(isWall ? ["wall"] : []));
  const timer = setInterval(tick, 500);
  let lock = stayAwake();
  const onVisible = () => !document.hidden && (lock = stayAwake()); // a hidden tab loses its lock
  document.addEventListener("visibilitychange", onVisible);
  queueMicrotask(tick);
  return {
    element,
    async leave() {
      clearInterval(timer);
      document.removeEventListener("visibilitychange", onVisible);
      if (isWall && document.fullscreenElement) document.exitFullscreen();
      (lock ? await lock : undefined)?.release();
    },
  };
}
