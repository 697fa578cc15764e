// Requests that the server has not acknowledged. They outlive a reload, so none is lost, and none is sent twice unasked.

/** @typedef {{thread: string, text: string, turns: number, upload?: string}} Sent `turns` is how many the thread had before it. */

/** @returns {Sent[]} */
const read = () => JSON.parse(sessionStorage.getItem("outbox") ?? "[]");

/** @param {Sent[]} requests */
const write = (requests) => sessionStorage.setItem("outbox", JSON.stringify(requests));

/** Gives the function to call once the server has answered. @param {Sent} sent */
export function keepUntilSent(sent) {
  write([...read(), sent]);
  return () => write(read().filter((one) => one.thread !== sent.thread || one.text !== sent.text));
}

/** The requests that were to start a thread, which so may not exist. */
export const firstRequests = () => read().filter((one) => !one.turns);

/** Forgets the requests that have become these turns. @param {string} thread @param {TurnView[]} known */
export function noteArrived(thread, known) {
  const isAmong = (/** @type {Sent} */ one) =>
    known.some((turn) => turn.number > one.turns && turn.request === one.text);
  write(read().filter((one) => one.thread !== thread || !isAmong(one)));
}

/** The text of those that are left. @param {string} thread */
export function takeLost(thread) {
  const lost = read().filter((one) => one.thread === thread);
  if (lost.length) write(read().filter((one) => one.thread !== thread));
  return lost.map((one) => one.text).join("\n");
}
