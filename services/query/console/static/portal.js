// @ts-check
// Opens a portal link. It runs before console.js, which therefore finds no token to sign in with.

const framed = window !== parent;

/** @param {string} id names the one part of the opening page to show. */
function show(id) {
  for (const part of document.querySelectorAll("#opening > *")) part.toggleAttribute("hidden", part.id !== id);
}

/** Trades the address's #token= for a cookie, and takes it out of the history. */
async function openLink() {
  const link = location.href;
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) history.replaceState(null, "", location.pathname + location.search);
  const opening = document.getElementById("opening");
  if (!opening) return; // The session has its cookie already.
  if (!token) return show("incomplete");
  const response = await fetch("open", { method: "POST", body: new URLSearchParams({ token, framed: String(framed) }) }).catch(() => null);
  if (response?.ok) return location.replace(opening.dataset.next ?? ".");
  for (const again of opening.querySelectorAll("a")) again.href = link;
  if (response?.status === 412) show(framed ? "unframe" : "cookies");
  else show(response?.status === 404 ? "incomplete" : "unreachable");
}

addEventListener("hashchange", openLink);
openLink();
// So that the page around the frame can put a new link in it. Only an allowed origin can be that page.
if (framed && document.getElementById("ended")) parent.postMessage({ type: "hookline.portal.ended" }, "*");
