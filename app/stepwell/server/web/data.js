// The Data screen: the project's channels, and the user's uploads.

import { call, get } from "./api.js";
import { ask, button, debounced, h } from "./dom.js";
import { empty, loaded, screen } from "./screens.js";
import { me } from "./session.js";
import { showTime } from "./times.js";
import { chooseFile, showSize, uploadLink } from "./uploads.js";
import { sectionElements } from "./welcome.js";

/** @returns {View} */
export function dataScreen() {
  const search = h("input", {
    type: "search",
    placeholder: "Search by name, or describe the channels",
    "aria-label": "Search the data",
  });
  const channels = loaded(async () => {
    const sections = sectionElements(await get("data", { search: search.value }));
    return sections.length ? sections : [empty("This project has no data to browse.")];
  });
  /** @param {Upload} upload */
  function uploadElement(upload) {
    const submit = () => call("DELETE", `uploads/${upload.id}`).then(() => uploads.load());
    const remove = () =>
      ask(
        "Delete the upload",
        "Delete",
        submit,
        h("p", {}, `Threads about ${upload.name} keep their answers, but cannot read it again.`),
      );
    const about = h(
      "span",
      {},
      h("a", { href: uploadLink(upload) }, upload.name),
      ` · ${showSize(upload.size)} · ${showTime(upload.time)}`,
    );
    return h("li", { class: "tools" }, about, button("Delete", remove, "quiet"));
  }
  const uploads = loaded(async () => {
    /** @type {Upload[]} */
    const own = await get("uploads");
    const limit = h(
      "p",
      { class: "muted" },
      `Drop a file of up to ${showSize(me.max_upload_bytes)} anywhere on the page. Only you can use it.`,
    );
    return [
      h(
        "section",
        { class: "card" },
        h("h2", {}, "Your uploads"),
        limit,
        own.length > 0 && h("ul", { class: "plain" }, ...own.map(uploadElement)),
      ),
    ];
  });
  search.addEventListener("input", debounced(channels.load, 250));
  for (const part of [channels, uploads]) part.load();
  return { element: screen("Data", button("Upload a file", chooseFile), search, channels.element, uploads.element) };
}
