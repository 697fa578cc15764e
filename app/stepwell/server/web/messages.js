// The messages of alerts and schedules, each with what became of its delivery.

import { get, threadLink, threadPath } from "./api.js";
import { button, h, plural } from "./dom.js";
import { remark } from "./marks.js";
import { loaded } from "./screens.js";
import { card, changed, currentScreen } from "./standing.js";
import { showTime, timeElement } from "./times.js";
import { turnElement } from "./turn.js";

const [PAGE, MOST] = [50, 1000];
/** @type {Record<string, Level>} */
const LEVELS = { info: "", success: "fine", warning: "warning", failure: "alarm" };

/** @param {Delivery} delivery */
function deliveryElement({ destination, status, attempts, time, give_up, problem }) {
  if (status === "delivered") return h("small", {}, `Delivered to ${destination} at ${showTime(time)}.`);
  const failed = `Not delivered to ${destination} after ${plural(attempts, "attempt")}. ${problem}`;
  if (status === "given_up") return remark("alarm", "", `${failed} It was given up at ${showTime(time)}.`);
  const until = `It is tried until ${showTime(give_up)}.`;
  return attempts
    ? remark("warning", "", `${failed} ${until}`)
    : h("small", {}, `On its way to ${destination}. ${until}`);
}

/** The answers of its run, with their plots and files. They are fetched once it is opened. @param {Message} message */
function resultOf({ thread: id, result }) {
  const answers = loaded(async () => {
    /** @type {Transcript | null} */
    const transcript = await get(`${threadPath(id)}/transcript`).catch(() => null); // the thread may be gone
    const thread = { id, canChange: false, send: async () => {}, draft() {}, forkAt() {} };
    const turns = transcript?.turns.filter((turn, at) => at === 0 || turn.answer.startsWith(result.slice(0, 200)));
    return turns?.map((turn) => turnElement(thread, turn).querySelector(".answer")) ?? [h("p", {}, result)];
  });
  const details = h("details", {}, h("summary", {}, result.split("\n")[0].slice(0, 200)), answers.element);
  details.addEventListener("toggle", () => answers.load(), { once: true });
  return details;
}

/** @param {Message} message */
const messageCard = (message) =>
  card(
    LEVELS[message.level],
    message.kind,
    message.subject,
    [!!message.thread && h("a", { href: threadLink(message.thread) }, "Open the thread")],
    h("p", { class: "news" }, message.body),
    !!message.result && resultOf(message),
    ...message.deliveries.map(deliveryElement),
    h("small", {}, timeElement(message.created, true), ` · id ${message.id}`),
  );

/** @returns {View} */
export function messagesScreen() {
  let limit = PAGE;
  function showOlder() {
    limit = Math.min(4 * limit, MOST);
    changed();
  }
  const nothing = "There are no messages. Those of your alerts and schedules are kept here for 30 days.";
  return currentScreen("Messages", null, nothing, async () => {
    /** @type {Message[]} */
    const messages = await get("messages", { limit });
    /** @type {[string, HTMLElement][]} */
    const cards = messages.map((one) => [one.id, messageCard(one)]);
    return messages.length === limit && limit < MOST ? [...cards, ["", button("Show older ones", showOlder)]] : cards;
  });
}
