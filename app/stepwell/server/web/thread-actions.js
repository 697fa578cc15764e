// The head of a thread: its title, and the buttons to rename, share, fork, save and delete it.

import { call, get, threadLink, threadPath } from "./api.js";
import { ask, button, checkboxes, field, fill, h, toast } from "./dom.js";
import { saveRoutine } from "./routines.js";
import { hasRole, me } from "./session.js";
import { lookNow } from "./status.js";

const DOUBLE_CLICK = 700;
let isForking = false;

/** The copy has the same button in the same place, so a second click counts only after a while. @param {string} thread @param {number | null} turn */
export async function fork(thread, turn) {
  if (isForking) return;
  isForking = true;
  try {
    location.hash = threadLink((await call("POST", `${threadPath(thread)}/fork`, { turn })).id);
    toast("This is the copy.");
  } finally {
    setTimeout(() => (isForking = false), DOUBLE_CLICK);
  }
}

/** @param {ThreadInfo} info */
function rename(info) {
  const title = h("input", { value: info.title, maxlength: "80", required: true });
  const submit = () => call("PATCH", threadPath(info.id), { title: title.value }).then(lookNow);
  ask("Rename the thread", "Rename", submit, field("Title", title));
  title.select();
}

/** @param {ThreadInfo} info */
async function share(info) {
  const path = `${threadPath(info.id)}/shares`;
  /** @type {[string[], {users: string[]}]} */
  const [users, shares] = await Promise.all([get("users"), get(path)]);
  const others = users
    .filter((name) => name !== info.owner)
    .map((name) => /** @type {[string, string]} */ ([name, name]));
  const readers = checkboxes("Who may read it", [["*", "Every user"], ...others], shares.users);
  const link = h("input", { readonly: true, value: new URL(threadLink(info.id), location.href).href });
  ask(
    "Share the thread",
    "Share",
    () => call("PUT", path, { users: readers.read() }),
    readers.element,
    field("Its link", link),
  );
}

/** @param {ThreadInfo} info */
function remove(info) {
  async function submit() {
    await call("POST", `${threadPath(info.id)}/stop`).catch(() => {}); // or deleting would wait for a running turn
    await call("DELETE", threadPath(info.id));
    location.hash = "#/";
  }
  const warning = `“${info.title || "New thread"}” will be gone for good. Its decisions stay in the audit trail.`;
  const stopping = info.status === "unfinished" && h("p", {}, "A turn that is still running will be stopped first.");
  ask("Delete the thread", "Delete", submit, h("p", {}, warning), stopping);
}

/** @param {ThreadInfo} info */
export const isOwn = (info) => me.role === "admin" || (hasRole("operator") && info.owner === me.name);

export class ThreadHeader {
  /** @type {ThreadInfo | null} */
  info = null;
  title = h("h1", {}, "New thread");
  actions = h("div", { class: "actions" });
  element = h("header", {}, this.title, this.actions);

  /** A thread has its actions as soon as the server knows it, and its title once it has a plan. @param {ThreadInfo} info */
  show(info) {
    const now = () => this.info ?? info;
    /** @type {[string, boolean, () => unknown][]} */
    const actions = [
      ["Rename", isOwn(info), () => rename(now())],
      ["Share", isOwn(info), () => share(now())],
      ["Fork", hasRole("operator"), () => fork(info.id, null)],
      ["Save as routine", hasRole("operator"), () => saveRoutine(info.id)],
      ["Delete", isOwn(info), () => remove(now())],
    ];
    if (!this.info) fill(this.actions, ...actions.map(([label, may, act]) => may && button(label, act, "quiet")));
    this.info = info;
    if (info.title) this.showTitle(info.title);
  }

  /** For a thread that the server does not have. @param {string} title */
  showNone(title) {
    this.info = null;
    fill(this.actions);
    this.showTitle(title);
  }

  /** @param {string} title */
  showTitle(title) {
    if (this.title.textContent !== title) this.title.textContent = title;
    if (this.element.isConnected) document.title = `${title} · Stepwell`;
  }
}
