// Signs in, lays out the page, and shows the screen that the address names.

import { alertsScreen } from "./alerts.js";
import { auditScreen } from "./audit.js";
import { boardScreen } from "./board.js";
import { boardsScreen } from "./boards.js";
import { dataScreen } from "./data.js";
import { button, fill, h, problem, toasts } from "./dom.js";
import { messagesScreen } from "./messages.js";
import { routinesScreen } from "./routines.js";
import { schedulesScreen } from "./schedules.js";
import { approvalsScreen } from "./screens.js";
import { hasRole, identify, me, signInScreen } from "./session.js";
import { sidebar } from "./sidebar.js";
import { banner, lookNow, watch } from "./status.js";
import { applyTheme } from "./theme.js";
import { ThreadView } from "./thread.js";
import { acceptDrops } from "./uploads.js";

/** @type {Map<string, (name: string) => View>} */
const SCREENS = new Map(
  Object.entries({
    alerts: alertsScreen,
    schedules: schedulesScreen,
    messages: messagesScreen,
    approvals: approvalsScreen,
    boards: (/** @type {string} */ name) => (name ? boardScreen(name) : boardsScreen()),
    wall: (/** @type {string} */ name) => boardScreen(name, true),
    data: dataScreen,
    routines: routinesScreen,
    audit: auditScreen,
    threads: (/** @type {string} */ id) => new ThreadView(id || undefined),
    uploads: (/** @type {string} */ id) => new ThreadView(undefined, id),
  }),
);

/** @returns {View} */
function viewOfAddress() {
  const [, kind = "", name = ""] = location.hash.split("/");
  const decoded = new URLSearchParams(`name=${name.replaceAll("+", "%2B")}`).get("name") ?? ""; // it never raises
  return SCREENS.get(kind)?.(decoded) ?? new ThreadView();
}

/** When the control that has the focus goes, the focus must not fall back to the top of the page. @param {() => void} rescue */
function keepFocus(rescue) {
  /** @type {Element | null} */
  let last = null;
  addEventListener("focusin", () => (last = document.activeElement));
  new MutationObserver(() => {
    const isHeld = document.activeElement !== document.body && document.activeElement !== last;
    if (last && !isHeld && !last.checkVisibility()) rescue();
  }).observe(document.body, { childList: true, subtree: true });
}

function start() {
  const [side, main] = [sidebar(), h("main")];
  /** @type {HTMLButtonElement} */
  const menu = h(
    "button",
    {
      type: "button",
      class: "menu",
      "aria-controls": "sidebar",
      onclick: () => showMenu(menu.ariaExpanded !== "true"),
    },
    "Menu",
  );
  /** @param {boolean} isOpen */
  function showMenu(isOpen) {
    menu.ariaExpanded = String(isOpen);
    document.body.classList.toggle("menu-open", isOpen);
  }
  function focusView() {
    const box = matchMedia("(pointer: fine)").matches && main.querySelector("#request"); // a phone would open its keyboard
    /** @type {HTMLElement | null} */ (box || main.querySelector(".content"))?.focus({ preventScroll: true });
  }
  /** @type {View | undefined} */
  let view;
  function route() {
    view?.leave?.();
    for (const open of document.querySelectorAll("dialog")) open.close();
    view = viewOfAddress();
    fill(main, banner, view.element, toasts);
    document.title = `${view.element.querySelector("h1")?.textContent} · Stepwell`;
    showMenu(false);
    side.markCurrent();
    focusView();
    dispatchEvent(new Event("viewchange"));
    lookNow();
  }
  fill(
    document.body,
    h("header", { class: "top" }, button("Skip to the content", focusView, "skip"), menu),
    side.element,
    main,
  );
  side.element.addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a") : null;
    if (link?.getAttribute("href") === (location.hash || "#/")) showMenu(false);
  });
  keepFocus(focusView);
  addEventListener("hashchange", route);
  addEventListener("keydown", (event) => event.key === "Escape" && showMenu(false));
  addEventListener(
    "signedout",
    () => fill(document.body, signInScreen("Your session has ended, or your access was revoked.")),
    { once: true },
  );
  if (hasRole("operator")) acceptDrops();
  route();
  watch(
    () => view?.thread,
    (status) => {
      if (status.user !== me.name) return location.reload();
      side.onStatus(status);
      view?.onStatus?.(status);
    },
  );
}

async function boot() {
  try {
    if (await identify()) start();
    else fill(document.body, signInScreen("")).querySelector("input")?.focus();
  } catch (error) {
    fill(document.body, h("main", { class: "sign-in" }, h("h1", {}, "Stepwell"), problem(error)));
    setTimeout(boot, 2000);
  }
}

applyTheme();
boot();
