// @ts-check
// Working in a list: the selection, the keys, and keeping one's place through Back and through a form.

/**
 * What a page notes in its entry of the history. A browser would restore checkboxes by their position, which new rows shift.
 * @typedef {{selected?: string[], link?: string | null}} Notes
 */

/** @returns {Notes} */
const notes = () => history.state ?? {};
/** @param {Notes} change */
const note = (change) => history.replaceState({ ...notes(), ...change }, "");

const boxes = () => /** @type {HTMLInputElement[]} */ ([...document.querySelectorAll("[name=log][type=checkbox]:enabled")]);
const rows = () => /** @type {HTMLElement[]} */ ([...document.querySelectorAll("a.row, .event summary")]);
const retryButton = () => /** @type {HTMLButtonElement | null} */ (document.querySelector("#retry button"));
/** @param {Element} within @returns {number} the index of its row, or -1. */
const rowOf = (within) => rows().findIndex((row) => within.closest("tr, .event")?.contains(row));

/** @type {HTMLElement | undefined} The row that was last worked in, where a retry leads back to. */
let lastRow;

/** @returns {string[]} the selected logs, once the button and Select all agree with them. */
function showSelection() {
  const selected = boxes().filter((box) => box.checked).map((box) => box.value);
  const [button, all] = [retryButton(), document.getElementById("all")];
  if (button) {
    button.disabled = selected.length === 0;
    button.classList.toggle("primary", selected.length > 0);
    button.textContent = selected.length ? `Retry ${selected.length} selected` : "Retry selected";
  }
  if (all instanceof HTMLInputElement) {
    all.checked = selected.length > 0 && selected.length === boxes().length;
    all.indeterminate = selected.length > 0 && !all.checked;
  }
  return selected;
}

/** Selects again what was selected when the page was left, as far as it is still there. */
function restoreSelection() {
  const wanted = notes().selected ?? [];
  for (const box of boxes()) box.checked = wanted.includes(box.value);
  const kept = showSelection().length;
  lastRow = linkTo(notes().link);
  document.getElementById("unselected")?.toggleAttribute("hidden", kept === wanted.length);
}

/** @param {HTMLFormElement} form leads back to this page. Its address gets the place, which a redirect keeps. @param {HTMLElement | null} button */
function carryPlace(form, button) {
  const place = new URLSearchParams({ at: button?.id ?? "" });
  if (lastRow && form.id === "retry") {
    place.set("at", lastRow.getAttribute("href") ?? "");
    place.set("row", String(rows().indexOf(lastRow)));
  }
  if (button?.matches(":focus-visible")) place.set("scroll", "1");
  form.action = `${form.action.split("#")[0]}#${place}`;
}

/** @param {string | null | undefined} href */
function linkTo(href) {
  const links = [...document.querySelectorAll("main a")].filter((link) => href && link.getAttribute("href") === href);
  return /** @type {HTMLElement | undefined} */ (links.find((link) => link.matches(".row")) ?? links[0]);
}

/** Focuses what a form was sent from, or else the link by which the page was left. */
function restorePlace() {
  const place = new URLSearchParams(location.hash.slice(1));
  const at = place.get("at");
  if (at === null) return linkTo(notes().link)?.focus({ preventScroll: true });
  history.replaceState(history.state, "", location.pathname + location.search);
  const sameIndex = place.has("row") ? rows()[Math.min(Number(place.get("row")), rows().length - 1)] : undefined;
  // A pointer's user stays at the top, where the page says what was done.
  (document.getElementById(at) ?? linkTo(at) ?? sameIndex)?.focus({ preventScroll: !place.has("scroll") });
}

/** @param {string} key @param {HTMLElement} target @returns {boolean} whether the key has a meaning there. */
function press(key, target) {
  if (target.matches("input:not([type=checkbox]), textarea, select")) {
    if (key !== "Escape" || !target.closest("[role=search]")) return false;
    target.blur();
    return true;
  }
  const at = rowOf(target);
  const box = /** @type {HTMLInputElement | null | undefined} */ (target.closest("tr")?.querySelector("[name=log]"));
  switch (key) {
    case "/":
      /** @type {HTMLElement | null} */ (document.querySelector("[type=search]"))?.focus();
      return true;
    case "j":
    case "k":
      rows()[key === "j" ? at + 1 : at - 1]?.focus();
      return true;
    case "x":
      box?.click();
      return true;
    case "r":
      if (retryButton()?.disabled) box?.click();
      (retryButton() ?? document.getElementById("again"))?.focus();
      return true;
  }
  return false;
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || !(event.target instanceof HTMLElement)) return;
  if (press(event.key, event.target)) event.preventDefault();
});
// This is the event on which a browser would send a checkbox's form.
document.addEventListener("keypress", (event) => {
  if (event.key !== "Enter" || !(event.target instanceof HTMLInputElement) || event.target.type !== "checkbox") return;
  event.preventDefault();
  rows()[rowOf(event.target)]?.click();
});
document.addEventListener("change", ({ target }) => {
  if (!(target instanceof HTMLInputElement) || !target.closest(".pick")) return;
  if (target.id === "all") for (const box of boxes()) box.checked = target.checked;
  lastRow = rows()[Math.max(rowOf(target), 0)];
  note({ selected: showSelection() });
});
document.addEventListener("click", ({ target }) => {
  const link = target instanceof Element ? target.closest("main a") : null;
  if (link) note({ link: link.getAttribute("href") });
});
document.addEventListener("submit", ({ target, submitter }) => {
  if (!(target instanceof HTMLFormElement) || !target.matches("[data-keep-place]")) return;
  carryPlace(target, submitter);
  note({ selected: [] }); // Back must not offer to send them once more.
});
addEventListener("pageshow", ({ persisted }) => {
  // A page that the browser has kept whole has the filters as they were changed to leave it.
  if (persisted) for (const form of document.forms) if (form.role === "search") form.reset();
  if (persisted) restoreSelection();
});
restoreSelection();
restorePlace();
