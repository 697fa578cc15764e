// The list of boards, and the dialogs that pin an answer and change a board.

import { call, get } from "./api.js";
import { ask, button, checkboxes, field, h, plural, toast } from "./dom.js";
import { empty, loaded, screen } from "./screens.js";
import { hasRole, me } from "./session.js";

const REFRESHES = {
  10: "10 seconds",
  30: "30 seconds",
  60: "minute",
  300: "5 minutes",
  900: "15 minutes",
  3600: "hour",
};

/** @param {string} name */
export const boardPath = (name) => `boards/${encodeURIComponent(name)}`;

/** @param {string} name */
export const boardLink = (name, kind = "boards") => `#/${kind}/${encodeURIComponent(name)}`;

/** @param {Board} board */
export const mayChange = (board) => me.role === "admin" || (hasRole("operator") && board.owner.name === me.name);

/** A box that offers some texts. @param {Record<string, string | boolean>} attributes @param {string[]} texts */
function offering(attributes, texts) {
  const list = h("datalist", { id: "offered" }, ...texts.map((value) => h("option", { value })));
  return { input: h("input", { ...attributes, list: "offered", autocomplete: "off" }), list };
}

/** @returns {View} */
export function boardsScreen() {
  /** @param {Board} board */
  function card({ name, owner, tiles, during, shared_with }) {
    const whose = owner.name !== me.name ? `by ${owner.name}` : shared_with.length > 0 && "shared";
    const facts = [plural(tiles.length, "tile"), during, whose].filter(Boolean).join(" · ");
    return h(
      "section",
      { class: "card" },
      h("h2", {}, h("a", { href: boardLink(name) }, name)),
      h("p", { class: "muted" }, facts),
    );
  }
  const list = loaded(async () => {
    const cards = (await get("boards")).map(card);
    const hint = hasRole("operator")
      ? "There are no boards yet. Choose Pin under an answer."
      : "No board is shared with you.";
    return [cards.length ? h("div", { class: "channels" }, ...cards) : empty(hint)];
  });
  list.load();
  return { element: screen("Boards", null, list.element) };
}

/** @param {string} thread @param {number} turn */
export async function pin(thread, turn) {
  const names = /** @type {Board[]} */ (await get("boards")).filter(mayChange).map((board) => board.name);
  const last = sessionStorage.getItem("board") ?? "";
  const { input, list } = offering(
    { required: true, maxlength: "64", value: names.includes(last) ? last : (names[0] ?? "") },
    names,
  );
  const title = h("input", { maxlength: "80", placeholder: "The answer's own heading" });
  async function submit() {
    const board = input.value.trim();
    await call("POST", "boards", { board, thread, turn, title: title.value.trim() });
    sessionStorage.setItem("board", board);
    toast(`It is now on “${board}”, under Boards.`);
  }
  ask("Pin to a board", "Pin", submit, field("Board, or a name for a new one", input), list, field("Title", title));
  input.select();
}

/** @param {HTMLDialogElement} dialog @param {string} label @param {() => unknown} action */
const alsoOffer = (dialog, label, action) => dialog.querySelector(".actions")?.append(button(label, action, "quiet"));

/** @param {Board} board @param {string[]} ranges @param {(board: Board) => void} show */
export async function editBoard(board, ranges, show) {
  const { input, list } = offering({ value: board.during, maxlength: "200", placeholder: "As each was asked" }, ranges);
  const options = Object.entries({ [board.refresh]: `${board.refresh} seconds`, ...REFRESHES }).map(([value, label]) =>
    h("option", { value, selected: Number(value) === board.refresh }, label),
  );
  const refresh = h("select", {}, ...options);
  const others = /** @type {string[]} */ (await get("users")).filter((name) => name !== board.owner.name);
  const names = ["*", ...others].map(
    (name) => /** @type {[string, string]} */ ([name, name === "*" ? "Every user" : name]),
  );
  const readers = checkboxes("Who may see it", names, board.shared_with);
  const changes = () => ({ during: input.value, refresh: Number(refresh.value), shared_with: readers.read() });
  const submit = async () => show(await call("PATCH", boardPath(board.name), changes()));
  const dialog = ask(
    "Board settings",
    "Save",
    submit,
    field("Range", input),
    list,
    field("Refresh every", refresh),
    readers.element,
  );
  const remove = () => call("DELETE", boardPath(board.name)).then(() => (location.hash = "#/boards"));
  alsoOffer(dialog, "Delete the board", () =>
    ask("Delete the board", "Delete", remove, h("p", {}, `“${board.name}” will be gone for good.`)),
  );
}

/** @param {Board} board @param {Tile} tile @param {(board: Board) => void} show */
export function editTile(board, tile, show) {
  const path = `${boardPath(board.name)}/tiles/${tile.id}`;
  const title = h("input", { value: tile.title, maxlength: "80", placeholder: "The answer's own heading" });
  const places = { min: "1", max: String(board.tiles.length), value: String(board.tiles.indexOf(tile) + 1) };
  const place = h("input", { type: "number", required: true, ...places });
  const follows = checkboxes("Range", [["yes", "It takes the board's"]], tile.follows ? ["yes"] : []);
  const changes = () => ({
    title: title.value.trim(),
    place: place.valueAsNumber - 1,
    follows: follows.read().length > 0,
  });
  const submit = async () => show(await call("PATCH", path, changes()));
  const asked = h("p", { class: "muted" }, `It was asked as “${tile.request}”.`);
  const dialog = ask(
    "Edit the tile",
    "Save",
    submit,
    asked,
    field("Title", title),
    field("Place", place),
    follows.element,
  );
  alsoOffer(dialog, "Remove the tile", async () => {
    dialog.close();
    show(await call("DELETE", path));
  });
}
