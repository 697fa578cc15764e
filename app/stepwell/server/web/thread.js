// A conversation. The server's transcript is the truth; a stream only shows a turn while it runs.

import { call, get, Refused, readEvents, request, threadLink, threadPath } from "./api.js";
import { composer } from "./composer.js";
import { attempt, button, fill, h, messageOf, problem, toast } from "./dom.js";
import { firstRequests, keepUntilSent, noteArrived, takeLost } from "./outbox.js";
import { uploadLine } from "./questions.js";
import { OpenTurn } from "./running.js";
import { keepEndInView } from "./scrolling.js";
import { hasRole } from "./session.js";
import { lookNow } from "./status.js";
import { fork, isOwn, ThreadHeader } from "./thread-actions.js";
import { turnElement } from "./turn.js";
import { chooseFile } from "./uploads.js";
import { welcomeElement } from "./welcome.js";

const newId = () =>
  [...crypto.getRandomValues(new Uint8Array(6))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

export class ThreadView {
  /** @type {ThreadInfo | null} */
  info = null;
  /** @type {TurnView[]} */
  shown = [];
  isStreaming = false;
  isStale = true;
  approvalsSeen = "";
  loading = Promise.resolve();
  leaving = new AbortController();
  header = new ThreadHeader();
  turns = h("div", { class: "stack", role: "log", "aria-label": "Turns" });
  earlier = button("Show earlier turns", () => this.loadEarlier(), "quiet");
  welcome = h("div");
  footer = h("footer");

  /** With no `id`, a thread that starts with its first request. @param {string} [id] @param {string} [upload] */
  constructor(id, upload) {
    const unsent = firstRequests().find((one) => (id ? one.thread === id : one.upload === upload));
    this.id = id ?? unsent?.thread ?? newId();
    this.thread = id ?? unsent?.thread;
    this.upload = upload ?? unsent?.upload;
    /** Until the server is known to have it, it can become a new thread again. */
    this.isNew = !id || !!unsent;
    this.canChange = this.isNew && hasRole("operator");
    this.open = new OpenTurn(this);
    this.composer = composer({
      name: () => this.thread ?? "",
      data: () => (this.info ? { thread: this.id } : { upload: this.upload }),
      send: (text) => this.say(text),
      stop: () => call("POST", `${threadPath(this.id)}/stop`),
      attach: chooseFile,
    });
    this.earlier.hidden = true;
    const column = h("div", { class: "column stack" }, this.welcome, this.earlier, this.turns, this.open.element);
    this.scroller = h("div", { class: "content", tabindex: "-1" }, column);
    this.element = h("div", { class: "view" }, this.header.element, this.scroller, this.footer);
    const last = () => (this.open.element.hidden ? this.turns.lastElementChild : this.open.element);
    this.showEnd = keepEndInView(this.scroller, column, last);
    fill(this.footer, this.canChange && this.composer.element);
    if (unsent) history.replaceState(null, "", threadLink(this.id));
    if (this.thread) this.refresh();
    else this.showWelcome();
  }

  showWelcome() {
    this.welcome.hidden = false;
    fill(
      this.welcome,
      welcomeElement(this.upload, (text) => this.say(text)),
    );
  }

  /** @param {string} text */
  async say(text) {
    try {
      await this.send({ route: "turns", body: { text }, shown: text });
    } catch (error) {
      if (error instanceof Refused) this.composer.restore(text);
      throw error;
    }
  }

  /** Returns once the server has taken the order, and raises if it has not. @param {Order} order */
  async send({ route, body, shown }) {
    if (this.isStreaming) throw new Error("A turn is running here. Wait for it, or stop it.");
    const on = this.info || route === "resume" ? {} : { upload: this.upload };
    const sent = { thread: this.id, text: shown, turns: this.info?.turns ?? 0, upload: this.upload };
    const settle = route === "turns" ? keepUntilSent(sent) : () => {};
    this.claimAddress();
    this.showStreaming(true, shown);
    if (!this.info) this.header.showTitle(shown);
    this.welcome.hidden = true;
    try {
      const response = await request(
        "POST",
        `${threadPath(this.id)}/${route}`,
        { ...body, ...on, stream: true },
        this.leaving,
      );
      settle();
      this.follow(response);
    } catch (error) {
      if (error instanceof Refused) settle();
      if (error instanceof Refused && !this.info) this.releaseAddress();
      this.showStreaming(false);
      this.open.show(null);
      this.welcome.hidden = !!this.info;
      throw error;
    }
  }

  claimAddress() {
    if (this.leaving.signal.aborted || this.thread) return;
    this.thread = this.id;
    history.replaceState(null, "", threadLink(this.id));
  }

  /** The thread was never started. */
  releaseAddress() {
    if (this.leaving.signal.aborted) return;
    this.thread = undefined;
    history.replaceState(null, "", this.upload ? `#/uploads/${this.upload}` : "#/");
    this.header.showNone("New thread");
    this.showWelcome();
  }

  /** @param {Response} response */
  async follow(response) {
    try {
      await readEvents(response, (event) => this.open.take(event));
      await this.refresh();
    } catch (error) {
      if (error instanceof Refused && !["interrupted", "access_revoked"].includes(error.code)) toast(error.message);
      this.open.note.textContent =
        "The connection broke. The turn goes on if the server is up, and this page will catch up.";
    }
    this.showStreaming(false);
    lookNow();
  }

  /** @param {boolean} isStreaming */
  showStreaming(isStreaming, request = "") {
    [this.isStreaming, this.isStale, this.approvalsSeen] = [isStreaming, true, ""];
    this.composer.showRunning(isStreaming);
    if (!isStreaming) return;
    if (request) this.showEnd();
    this.open.begin(request);
  }

  /** One at a time, so that an older reply cannot replace a newer one. */
  refresh() {
    this.loading = this.loading.then(async () => {
      try {
        this.showTranscript(await get(`${threadPath(this.id)}/transcript`));
      } catch (error) {
        if (error instanceof Refused && error.code === "no_such_thread") this.showGone();
        else if (!this.isNew && !this.info) fill(this.welcome, problem(messageOf(error)));
      }
    });
    return this.loading;
  }

  /** @param {Transcript} transcript */
  showTranscript({ thread, turns, has_earlier, unfinished, upload }) {
    const isFirst = !this.info;
    [this.info, this.canChange, this.isStale, this.isNew] = [thread, isOwn(thread), false, false];
    this.header.show(thread);
    noteArrived(this.id, unfinished ? [...turns, unfinished] : turns);
    if (isFirst) {
      const note = h(
        "p",
        { class: "muted" },
        `This thread is ${thread.owner ? `${thread.owner}’s` : "another user’s"}. You can read it.`,
      );
      if (!this.composer.element.isConnected || !this.canChange)
        fill(this.footer, this.canChange ? this.composer.element : note);
    }
    if (upload && this.canChange && !this.footer.querySelector(".upload")) this.footer.prepend(uploadLine(upload));
    const last = this.shown.at(-1)?.number ?? 0;
    const follows = last > 0 && turns.some((turn) => turn.number === last);
    if (!follows) {
      this.shown = [];
      fill(this.turns);
      this.earlier.hidden = !has_earlier;
    }
    const added = turns.filter((turn) => !follows || turn.number > last);
    this.shown.push(...added);
    this.turns.append(...added.map((turn) => turnElement(this, turn)));
    this.welcome.hidden = turns.length > 0 || !!unfinished;
    if (isFirst && !this.welcome.hidden && this.canChange) this.showWelcome();
    this.open.show(unfinished);
    this.turns.classList.toggle("superseded", !!unfinished);
  }

  showGone() {
    const wasSeen = !!this.info;
    this.isStale = false;
    if (this.isNew) return;
    if (!this.canChange && this.open.approvals.cards.length) {
      this.info = null;
      for (const part of [this.header.actions, this.footer]) fill(part);
      return this.open.showOnlyOutcomes();
    }
    [this.info, this.shown, this.welcome.hidden, this.earlier.hidden] = [null, [], false, true];
    this.open.show(null);
    for (const part of [this.turns, this.footer]) fill(part);
    this.header.showNone("No such thread");
    fill(
      this.welcome,
      h(
        "p",
        { class: "welcome" },
        wasSeen
          ? "This thread was deleted, or is no longer open to you."
          : "This thread does not exist, or is not shared with you. A thread is its owner's, also one that an alert " +
              "or a schedule made. Send this page's address to the owner or an admin, and ask them to share it.",
      ),
    );
  }

  async loadEarlier() {
    /** @type {Transcript} */
    const { turns, has_earlier } = await get(`${threadPath(this.id)}/transcript`, { before: this.shown[0]?.number });
    const added = turns.filter((turn) => turn.number < this.shown[0].number);
    this.shown.unshift(...added);
    this.turns.prepend(...added.map((turn) => turnElement(this, turn)));
    this.earlier.hidden = !has_earlier;
  }

  /** @param {Status} status */
  async onStatus({ thread, running, approvals }) {
    this.open.approvals.follow();
    if (!this.thread) return;
    if (thread) this.header.show(thread);
    if (this.isStreaming) return this.showApprovalsMeanwhile(approvals);
    const isKnown = JSON.stringify(thread) === JSON.stringify(this.info);
    if (this.isStale || !isKnown) await this.refresh();
    if (this.isStreaming) return;
    if (!running && !this.isStale) this.giveBackLostRequests();
    if (running && this.open.known?.status === "unfinished") {
      this.showStreaming(true);
      await request("GET", `${threadPath(this.id)}/events`, undefined, this.leaving).then(
        (response) => this.follow(response),
        () => this.showStreaming(false),
      );
    } else if (!running && JSON.stringify(thread) === JSON.stringify(this.info)) {
      const isStalled = thread?.status === "needs_approval" && !this.open.known?.approvals.length;
      if (thread?.status === "unfinished" || isStalled) this.open.showInterruption();
    }
  }

  /** An action can wait, and be decided, while other steps run. @param {string} state Changes when what waits does. */
  showApprovalsMeanwhile(state) {
    if (state === this.approvalsSeen) return;
    this.approvalsSeen = state;
    this.loading = this.loading.then(async () => {
      try {
        /** @type {Transcript} */
        const { unfinished } = await get(`${threadPath(this.id)}/transcript`, { limit: 1 });
        if (this.isStreaming && unfinished?.status === "unfinished") this.open.approvals.show(unfinished.approvals);
      } catch {
        this.approvalsSeen = "";
      }
    });
  }

  giveBackLostRequests() {
    if (this.leaving.signal.aborted) return;
    const lost = takeLost(this.id);
    if (this.isNew) this.releaseAddress();
    if (!lost) return;
    toast("Your request did not reach the server. It is back in the box.");
    this.composer.restore(lost);
  }

  /** @param {string} text */
  draft(text) {
    this.composer.append(text);
  }

  /** @param {number} turn */
  forkAt(turn) {
    return attempt(() => fork(this.id, turn));
  }

  leave() {
    this.leaving.abort();
  }
}
