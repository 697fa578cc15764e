// Keeps a thread's last turn in view as it grows, unless the user has scrolled up or is working with what is there.

/** Gives the function that takes up following again. @param {HTMLElement} scroller @param {HTMLElement} column @param {() => Element | null} last */
export function keepEndInView(scroller, column, last) {
  let isAtEnd = true;
  for (const name of ["wheel", "touchmove", "pointerdown", "keydown"]) {
    scroller.addEventListener(name, () => (isAtEnd = false), { passive: true });
  }
  scroller.addEventListener("scrollend", () => {
    isAtEnd ||= scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 4;
  });
  new ResizeObserver(() => isAtEnd && last()?.scrollIntoView({ block: "start" })).observe(column);
  return () => (isAtEnd = true);
}
