// The list of screens and threads at the side.

import { alertCount, countAlerts } from "./alerts.js";
import { get, threadLink } from "./api.js";
import { attempt, badge, button, debounced, fill, h } from "./dom.js";
import { hasRole, me, signOut } from "./session.js";
import { themeButton } from "./theme.js";
import { periodOf } from "./times.js";

const PAGE = 50;

export function sidebar() {
  const search = h("input", {
    type: "search",
    placeholder: "Search threads",
    "aria-label": "Search threads",
    maxlength: "200",
  });
  const [list, count] = [h("div", { class: "threads" }), h("span", { class: "count" })];
  let [wanted, seen, approvalsSeen] = [PAGE, "", ""];
  /** @type {string[]} */
  let running = [];
  const more = button(
    "Show more",
    () => {
      wanted = Math.min(wanted + PAGE, 1000);
      return load();
    },
    "quiet",
  );
  more.hidden = true;

  /** @param {ThreadInfo} info */
  function item({ id, title, status, owner }) {
    const marks = [
      ["needs_approval", "unfinished"].includes(status) &&
        badge(status === "unfinished" && running.includes(id) ? "running" : status),
      owner !== me.name && owner !== "" && h("small", {}, owner),
    ];
    return h("li", {}, h("a", { href: threadLink(id), title }, h("span", {}, title || "New thread"), ...marks));
  }
  async function load(isLatest = () => true) {
    /** @type {ThreadInfo[]} */
    const threads = await get("threads", { limit: wanted, search: search.value });
    if (!isLatest()) return;
    const periods = threads.map((one) => periodOf(one.updated));
    const focused = list.contains(document.activeElement) && document.activeElement?.getAttribute("href");
    fill(
      list,
      ...[...new Set(periods)].flatMap((period) => [
        h("h2", {}, period),
        h("ul", { "aria-label": period }, ...threads.filter((_, at) => periods[at] === period).map(item)),
      ]),
      !threads.length && h("p", { class: "muted" }, search.value ? "No thread matches." : "No threads yet."),
    );
    [...list.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus();
    more.hidden = threads.length < wanted;
    markCurrent();
  }
  function markCurrent() {
    for (const link of element.querySelectorAll("li a"))
      link.ariaCurrent = link.getAttribute("href") === (location.hash || "#/") ? "page" : null;
  }
  const reload = debounced((isLatest) => load(isLatest).catch(() => (seen = "")), 30);
  const recount = debounced(async (isLatest) => {
    const waiting = await get("approvals").catch(() => (approvalsSeen = ""));
    if (isLatest() && waiting) count.textContent = String(waiting.length || "");
  }, 30);
  search.addEventListener(
    "input",
    debounced((isLatest) => attempt(() => load(isLatest))),
  );

  /** @type {[string, string, Role, HTMLElement?][]} */
  const screens = [
    ["", "New thread", "operator"],
    ["boards", "Boards", "viewer"],
    ["alerts", "Alerts", "viewer", alertCount],
    ["schedules", "Schedules", "operator"],
    ["messages", "Messages", "operator"],
    ["approvals", "Approvals", "viewer", count],
    ["data", "Data", "operator"],
    ["routines", "Routines", "viewer"],
    ["audit", "Audit trail", "approver"],
  ];
  const links = screens.map(
    ([path, label, role, mark]) =>
      hasRole(role) && h("li", {}, h("a", { href: `#/${path}` }, h("span", {}, label), mark)),
  );
  const element = h(
    "nav",
    { id: "sidebar", "aria-label": "Screens and threads" },
    h("p", { class: "brand" }, h("img", { src: "web/icon.svg", alt: "" }), "Stepwell", h("small", {}, me.project)),
    h("ul", {}, ...links),
    search,
    h("div", { class: "scroll" }, list, more),
    h(
      "div",
      { class: "tools" },
      h("span", {}, `${me.name} · ${me.role}`),
      themeButton(),
      me.has_session && button("Sign out", signOut, "quiet"),
    ),
  );
  return {
    element,
    markCurrent,
    /** @param {Status} status */
    onStatus(status) {
      countAlerts();
      running = status.all_running;
      if (seen !== status.threads + running) reload();
      if (approvalsSeen !== status.approvals) recount();
      [seen, approvalsSeen] = [status.threads + running, status.approvals];
    },
  };
}
