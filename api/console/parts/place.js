// How far each step of the browser's history had been read, so that Back returns to the same place.

/** @typedef {{ scroll: number, rows: Map<string, number> }} Place `rows` is how many each list showed. */

/** By the id in each step's state. @type {Map<string, Place>} */
const places = new Map();
/** That of the page on the screen, which is not yet the current step's while the next one loads. @type {Place | undefined} */
let shown;

// The browser would scroll the old page, before the new one has been fetched.
history.scrollRestoration = "manual";

addEventListener("scroll", () => {
  if (shown && shown === places.get(history.state?.place)) shown.scroll = scrollY;
}, { passive: true });

/** That of the current step. */
export function currentPlace() {
  if (!history.state?.place) history.replaceState({ ...history.state, place: crypto.randomUUID() }, "");
  const place = places.get(history.state.place) ?? { scroll: 0, rows: new Map() };
  places.set(history.state.place, place);
  return place;
}

/** Once the current step's page is on the screen. A new step starts at the top. */
export function restoreScroll() {
  shown = currentPlace();
  scrollTo(0, shown.scroll);
}
