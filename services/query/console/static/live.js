// @ts-check
// Keeps a page current: fetches it again, and replaces each element with an id and data-live that has changed.

const shortestPause = 1500;
/** A slow query waits this many times its own length, so an open tab cannot keep the database busy. */
const restFactor = 5;

const toggle = document.getElementById("live");
const regions = () => /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[data-live]")]);
/** Each region as the server last wrote it. */
const written = new Map(regions().map((region) => [region.id, region.innerHTML]));
const switchedOn = () => toggle?.ariaPressed !== "false";

/** A pointer or a focus that merely rests in a list, as it does after a retry, holds nothing. */
let pointerMoved = 0;
let keyPressed = 0;

/** @param {HTMLElement} region @returns {boolean} whether a change would get in the user's way. */
function inUse(region) {
  const selection = getSelection();
  if (selection && !selection.isCollapsed && selection.containsNode(region, true)) return true;
  if (region.matches(":active") || region.querySelector("[aria-busy]")) return true;
  if (region.dataset.live !== "list") return false;
  if (region.querySelector(":checked, details[open]")) return true;
  return (region.matches(":focus-within") && Date.now() - keyPressed < 10000) || (region.matches(":hover") && Date.now() - pointerMoved < 4000);
}

/** @param {Element} control @returns {string} what tells it from others, and stays the same through a refresh. */
function identity(control) {
  const name = control.id || control.getAttribute("href") || control.getAttribute("value") || control.closest("details")?.id || control.textContent;
  return `${control.tagName} ${name}`;
}

/** @param {HTMLElement} region @param {string} html takes its content's place, with the same parts open, scrolled and focused. */
function replace(region, html) {
  const focused = region.contains(document.activeElement) ? document.activeElement : null;
  const details = [...region.querySelectorAll("details[id]")].map((old) => ({ id: old.id, open: old.hasAttribute("open") }));
  const scrolled = new Map([...region.querySelectorAll("pre")].map((old) => [old.textContent, old.scrollTop]));
  const row = [...region.querySelectorAll("a.row")].findIndex((link) => focused?.closest("tr")?.contains(link));
  region.innerHTML = html;
  written.set(region.id, html);
  for (const { id, open } of details) document.getElementById(id)?.toggleAttribute("open", open);
  for (const pre of region.querySelectorAll("pre")) pre.scrollTop = scrolled.get(pre.textContent) ?? 0;
  if (!focused) return;
  // Failing the control itself, a row's link: it sends nothing, whichever row it is.
  const links = [...region.querySelectorAll("a.row")];
  const twin = [...region.querySelectorAll(`${focused.tagName}:not(:disabled)`)].find((now) => identity(now) === identity(focused)) ?? links[Math.min(row, links.length - 1)];
  if (twin instanceof HTMLElement) twin.focus({ preventScroll: true });
}

/** @returns {Promise<boolean>} whether the server gave the page. */
async function refresh() {
  const response = await fetch(location.href, { headers: { "X-Refresh": "1" } });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const refused = response.status >= 400 && response.status < 500 && response.status !== 429 && !page.querySelector("[data-live]");
  // The token, the scheme or what the page shows is gone, which no further try will change. The server's page says which.
  if (response.redirected || refused) {
    location.reload();
    return true;
  }
  for (const region of regions()) {
    const html = page.getElementById(region.id)?.innerHTML;
    if (html === undefined) return false;
    if (html !== written.get(region.id) && switchedOn() && !inUse(region)) replace(region, html);
  }
  return true;
}

/** @param {number} pause in milliseconds. */
function refreshAfter(pause) {
  setTimeout(async () => {
    const start = performance.now();
    if (switchedOn() && !document.hidden) {
      const fresh = await refresh().catch(() => false);
      document.getElementById("stale")?.toggleAttribute("hidden", fresh);
      tick();
    }
    refreshAfter(Math.max(shortestPause, restFactor * (performance.now() - start)));
  }, pause);
}

/** @param {number} seconds @returns {string} such as "3 min". */
function span(seconds) {
  if (seconds < 60) return `${Math.floor(seconds)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86400)} days`;
}

/** Rewrites what depends on the clock or on what the user is doing. */
function tick() {
  for (const time of document.querySelectorAll("time")) {
    const at = new Date(time.dateTime);
    time.title ||= at.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
    if (time.dataset.relative === undefined) continue;
    const ahead = (at.getTime() - Date.now()) / 1000;
    let text = ahead > -1 ? "just now" : `${span(-ahead)} ago`;
    if (time.dataset.relative === "due") text = ahead < 1 ? "now" : `in ${span(ahead)}`;
    if (time.textContent !== text) time.textContent = text;
  }
  if (!toggle) return;
  const held = regions().some(inUse);
  toggle.classList.toggle("running", switchedOn() && !held);
  toggle.textContent = !switchedOn() ? "Paused" : held ? "Held while you work" : "Live";
}

toggle?.addEventListener("click", () => {
  toggle.ariaPressed = String(!switchedOn());
  tick();
});
document.addEventListener("pointermove", ({ movementX, movementY }) => {
  if (movementX || movementY) pointerMoved = Date.now();
});
document.addEventListener("keydown", () => (keyPressed = Date.now()));
tick();
setInterval(tick, 1000);
// Soon at first, because the page often follows a retry or a test.
if (written.size > 0) refreshAfter(400);
