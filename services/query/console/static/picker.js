// @ts-check
// Lets the webhook's form pick event types from the catalogue. The boxes only edit the text field, which is what is sent.

const field = /** @type {HTMLInputElement} */ (document.querySelector("[name=eventTypes]"));
const picker = /** @type {HTMLElement} */ (document.getElementById("picker"));
const boxes = /** @type {HTMLInputElement[]} */ ([...picker.querySelectorAll("[type=checkbox]")]);
const patterns = () => field.value.split(/[\s,]+/).filter(Boolean);

/** @param {string} pattern has * for one part, or at its end for all the rest. @param {string} type */
function covers(pattern, type) {
  const wanted = pattern.split(".");
  const parts = type.split(".");
  const fits = wanted.at(-1) === "*" ? parts.length >= wanted.length : parts.length === wanted.length;
  return fits && wanted.every((part, i) => part === "*" || part === parts[i]);
}

/** A type that a pattern covers is ticked, and only editing that pattern can change it. */
function showTicks() {
  const named = new Set(patterns());
  const wild = [...named].filter((pattern) => pattern.includes("*"));
  for (const box of boxes) {
    const pattern = wild.find((pattern) => covers(pattern, box.value));
    box.checked = !!pattern || named.has(box.value);
    box.disabled = !!pattern;
    box.title = pattern ? `Covered by ${pattern}` : "";
  }
}

/** @param {string} text leaves the types whose name or description holds it. */
function narrow(text) {
  for (const label of picker.querySelectorAll("label")) label.hidden = !label.textContent?.toLowerCase().includes(text.trim().toLowerCase());
}

picker.addEventListener("input", ({ target }) => {
  if (!(target instanceof HTMLInputElement)) return;
  if (target.type !== "checkbox") return narrow(target.value);
  const others = patterns().filter((pattern) => pattern !== target.value);
  field.value = (target.checked ? [...others, target.value] : others).join(", ");
});
// Enter would save the form.
picker.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
field.addEventListener("input", showTicks);
addEventListener("pageshow", showTicks);
showTicks();
