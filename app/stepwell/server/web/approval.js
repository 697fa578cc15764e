// The cards of actions that wait for a decision. A card stays where it is, and then shows what became of its action.

import { get, Refused, request, threadLink, threadPath } from "./api.js";
import { prose } from "./blocks.js";
import { badge, button, definitions, field, fill, h, messageOf, problem } from "./dom.js";
import { lookNow } from "./status.js";
import { steady } from "./steady.js";
import { showTime, timeElement } from "./times.js";

const READ_AGAIN = 5000;
/** @type {Record<string, string>} */
export const OUTCOMES = {
  done: "It ran.",
  failed: "It ran and failed.",
  "not run": "It did not run.",
  unknown: "It was cut off, so its outcome is unknown.",
  pending: "It is running, or about to.",
};

/** Decides just what has these digests, and returns once that is stored. @param {string} thread @param {"approve" | "reject"} verb @param {string[]} expect @param {string} reason */
export async function decide(thread, verb, expect, reason) {
  try {
    const response = await request("POST", `${threadPath(thread)}/${verb}`, { expect, reason, stream: true });
    await response.body?.cancel(); // the turn goes on, and a browser has only six connections
  } finally {
    lookNow();
  }
}

/** The present values beside the new ones, read again while they are in view. @param {Waiting} waiting @param {() => boolean} isWaiting */
function changesElement({ thread, action }, isWaiting) {
  const element = h("div", { class: "changes" });
  let [timer, isInView] = [0, false];
  async function read() {
    if (!isWaiting()) return observer.disconnect();
    try {
      /** @type {{name: string, present: string, new: string}[]} */
      const changes = await get(`${threadPath(thread)}/approvals/${action.digest}/changes`);
      if (!changes.length) return observer.disconnect();
      const value = (/** @type {string} */ label, /** @type {string} */ text) =>
        h("p", {}, h("small", {}, label), h("strong", {}, text));
      fill(
        element,
        ...changes.map((one) =>
          h(
            "div",
            {},
            value(`${one.name} now`, one.present),
            h("span", { "aria-hidden": "true" }, "→"),
            value("new value", one.new),
          ),
        ),
      );
    } catch (error) {
      if (error instanceof Refused && ["not_waiting", "no_such_thread"].includes(error.code)) return;
      fill(element, h("p", { class: "muted" }, `The present value cannot be read: ${messageOf(error)}`));
    }
    clearTimeout(timer);
    timer = setTimeout(() => isInView && element.isConnected && read(), READ_AGAIN);
  }
  const observer = new IntersectionObserver((seen) => {
    isInView = seen.at(-1)?.isIntersecting ?? false;
    if (isInView) read();
  });
  observer.observe(element);
  return element;
}

class Card {
  /** `ending` is from when it no longer waits until nothing more can happen to it. @type {"waiting" | "ending" | "ended"} */
  state = "waiting";
  trouble = h("div");
  reason = h("input", { maxlength: "2000", autocomplete: "off" });

  /** @param {Waiting} waiting @param {boolean} inInbox */
  constructor(waiting, inInbox) {
    const { action, thread } = waiting;
    this.waiting = waiting;
    this.subject = action.capability || "The plan";
    this.heading = h(inInbox ? "h2" : "h3", {}, `${this.subject} needs approval`);
    this.controls = h(
      "fieldset",
      {},
      field("Reason", this.reason),
      !waiting.cannot_approve && steady(button("Approve", () => this.act("approve"), "primary")),
      steady(button("Reject", () => this.act("reject"))),
    );
    const terms = [
      action.note,
      action.expires && `It must be approved by ${showTime(action.expires, true)}.`,
      waiting.cannot_approve ??
        (action.requires_second_person && "It takes a second person: whoever asked cannot approve it."),
    ];
    this.foot = h(
      "div",
      { class: "foot", tabindex: "-1", "aria-live": "polite" },
      ...terms.map((term) => !!term && h("p", { class: "term" }, ...prose(term))),
      !waiting.cannot_reject && this.controls,
    );
    const asked = h(
      "p",
      { class: "muted" },
      `Asked by ${waiting.asked_by || "an unknown user"}`,
      !!waiting.asked_at && " at ",
      !!waiting.asked_at && timeElement(waiting.asked_at),
    );
    const values = [...waiting.values, ["step", action.step], ["digest", action.digest]];
    this.element = h(
      "section",
      { class: "approval card", "data-digest": action.digest },
      this.heading,
      inInbox && h("p", {}, h("a", { href: threadLink(thread) }, waiting.request || thread)),
      asked,
      changesElement(waiting, () => this.state === "waiting"),
      definitions(values.map(([name, text]) => [name, h("code", {}, text)])),
      this.foot,
      this.trouble,
    );
  }

  /** @param {"approve" | "reject"} verb */
  async act(verb) {
    this.foot.focus({ preventScroll: true }); // or the focus would be lost with the button
    this.controls.disabled = true;
    fill(this.trouble);
    await decide(this.waiting.thread, verb, [this.waiting.action.digest], this.reason.value).catch((error) => {
      fill(this.trouble, problem(messageOf(error).replaceAll("`", "")));
      this.controls.disabled = this.state !== "waiting";
    });
  }

  stopWaiting() {
    [this.state, this.controls.disabled] = ["ending", true];
    this.foot.style.minHeight = `${this.foot.getBoundingClientRect().height}px`;
  }

  /** With no entry in the audit trail, nobody decided it. @param {AuditEntry | undefined} entry */
  showOutcome(entry) {
    const status = entry?.decision ?? "withdrawn";
    const who = entry?.decided_by ? `by ${entry.decided_by} ` : "";
    const words = entry
      ? `${who}at ${showTime(entry.time)}${entry.reason && `: “${entry.reason}”`}. ${OUTCOMES[entry.outcome]}`
      : "Its turn was cancelled or its values have changed, so nobody decided it.";
    if (entry?.outcome !== "pending") this.state = "ended";
    if (this.foot.textContent === `${status} ${words}`) return;
    this.element.dataset.status = status;
    this.heading.textContent =
      entry?.decision === "expired" ? `${this.subject} expired` : `${this.subject} was ${status}`;
    for (const label of this.element.querySelectorAll(".changes p:first-child small"))
      label.textContent = label.textContent.replace(/ now$/, " then");
    fill(this.foot, h("p", { class: "outcome" }, badge(status), ` ${words}`));
  }
}

/** @param {string} thread @param {Card[]} cards */
async function showOutcomes(thread, cards) {
  /** @param {string} route @param {Record<string, string | undefined>} [query] */
  const read = (route, query) =>
    get(`${threadPath(thread)}/${route}`, query).catch((error) => {
      if (error.code === "no_such_thread") return [];
      throw error;
    });
  /** An inbox that is full leaves out what still waits. @type {Action[]} */
  const waiting = await read("approvals");
  /** @type {AuditEntry[]} */
  const entries = await read("decisions", { since: cards[0].waiting.asked_at ?? undefined });
  for (const card of cards) {
    const { action, decided } = card.waiting;
    const entry = entries.filter((one) => one.digest === action.digest)[decided];
    if (entry || !waiting.some((one) => one.digest === action.digest)) card.showOutcome(entry);
    else [card.state, card.controls.disabled] = ["waiting", false];
  }
}

export class Cards {
  element = h("div", { class: "stack" });
  /** @type {Card[]} */
  cards = [];
  isFollowing = false;

  /** @param {boolean} inInbox */
  constructor(inInbox) {
    this.inInbox = inInbox;
  }

  /** All that waits now. What is new goes at the end, and so does an action that is asked for again. @param {Waiting[]} all */
  show(all) {
    const keyOf = (/** @type {Waiting} */ one) => `${one.action.digest} ${one.decided}`;
    const added = new Map(all.map((one) => [keyOf(one), one]));
    for (const card of this.cards)
      if (!added.delete(keyOf(card.waiting)) && card.state === "waiting") card.stopWaiting();
    const cards = [...added.values()].map((one) => new Card(one, this.inInbox));
    this.cards.push(...cards);
    this.element.append(...cards.map((card) => card.element));
    this.follow();
  }

  /** Reads what became of those that no longer wait. What cannot be read now is tried at the next call. */
  async follow() {
    if (this.isFollowing) return;
    this.isFollowing = true;
    const ending = this.cards.filter((card) => card.state === "ending");
    for (const thread of new Set(ending.map((card) => card.waiting.thread))) {
      const cards = ending.filter((card) => card.waiting.thread === thread);
      await showOutcomes(thread, cards).catch(() => {});
    }
    this.isFollowing = false;
  }

  clear() {
    this.cards = [];
    fill(this.element);
  }
}
