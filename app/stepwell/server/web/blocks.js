// The parts of an answer.

import { h } from "./dom.js";
import { prose } from "./marks.js";
import { resultElement } from "./result.js";

export { prose };

const LONGEST_LEAD = 100;

/** A line such as `range: May 2025` gets its name set off. @param {string} line */
function lineElement(line) {
  const [, name, rest] = line.match(/^([^:`]{1,40}): (.*)$/) ?? line.match(/^([^:`]{1,100}):$/) ?? [];
  if (name === undefined) return h("p", {}, ...prose(line));
  return rest
    ? h("p", { class: "fact" }, h("span", {}, name), " ", ...prose(rest))
    : h("p", { class: "caption" }, name);
}

/**
 * @param {Block[]} blocks
 * @param {{lead?: (line: string) => Child[], result?: (block: Block, view: ResultView) => Parameters<typeof resultElement>[1]}} [own]
 *   How to show the first line, and what to add to a result.
 */
export function blockElements(blocks, own = {}) {
  return blocks.flatMap((block, at) => {
    if (block.result)
      return [resultElement(block.result, { tables: block.tables, ...own.result?.(block, block.result) })];
    if (block.kind === "passage") {
      return [h("figure", { class: "passage" }, h("figcaption", {}, block.source), h("blockquote", {}, block.text))];
    }
    return block.text.split("\n").map((line, number) => {
      if (at || number || !own.lead || line.endsWith(":")) return lineElement(line);
      return h("p", { class: line.length > LONGEST_LEAD ? undefined : "lead" }, ...own.lead(line));
    });
  });
}
