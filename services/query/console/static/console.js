// @ts-check
// What pages gain from a script, other than refreshing themselves (live.js) and working in lists (lists.js).

/** Signs in with a link's #token=, which browsers send to no server, and takes it out of the history. */
function signInFromLink() {
  const written = /^#token=(.+)/.exec(location.hash)?.[1];
  if (!written) return;
  history.replaceState(null, "", location.pathname + location.search);
  const form = Object.assign(document.createElement("form"), { method: "post", action: "/console/signin", hidden: true });
  const token = new URLSearchParams("token=" + written.replaceAll("+", "%2B")).get("token");
  const next = new URLSearchParams(location.search).get("next") ?? location.pathname + location.search;
  for (const [name, value] of Object.entries({ token, next: next.startsWith("/console/signin") ? "" : next })) {
    form.append(Object.assign(document.createElement("input"), { name, value }));
  }
  document.body.appendChild(form).submit();
}

function switchTheme() {
  const page = document.documentElement.dataset;
  const dark = page.theme ? page.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  page.theme = dark ? "light" : "dark";
  const reach = window !== parent && isSecureContext ? "SameSite=None; Secure; Partitioned" : "SameSite=Lax";
  document.cookie = `hookline_theme=${page.theme}; Path=/console/; Max-Age=31536000; ${reach}`;
}

/** @param {HTMLElement} button names the element to copy in data-copy. */
async function copy(button) {
  const source = document.getElementById(button.dataset.copy ?? "");
  if (!source) return;
  getSelection()?.selectAllChildren(source);
  if (!navigator.clipboard) return; // Plain HTTP has none. The text is selected, at least.
  await navigator.clipboard.writeText(source.textContent ?? "");
  button.textContent = "Copied";
}

let previews = 0;

/** @param {HTMLFormElement} form is shown what its policy and its transformation do, once typing rests. */
async function preview(form) {
  const turn = ++previews;
  await new Promise((resume) => setTimeout(resume, 250));
  if (turn !== previews) return;
  const body = new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)]));
  document.querySelectorAll("[data-preview]").forEach(async (box) => {
    const response = await fetch(box.getAttribute("data-preview") ?? "", { method: "POST", body, redirect: "error" }).catch(() => null);
    const html = response?.ok ? await response.text() : "";
    if (turn !== previews) return;
    const open = box.querySelector("details")?.open ?? false;
    box.innerHTML = html || "This cannot be shown just now.";
    box.querySelector("details")?.toggleAttribute("open", open);
  });
}

/** Arrow keys change a closed list at each press, so only a pointer's choice is applied at once. */
let typing = false;

document.addEventListener("pointerdown", () => (typing = false));
document.addEventListener("keydown", () => (typing = true));
document.addEventListener("click", ({ target }) => {
  const button = target instanceof Element ? target.closest("button") : null;
  if (button?.id === "theme") switchTheme();
  if (button?.dataset.copy) copy(button);
});
document.addEventListener("change", ({ target }) => {
  if (target instanceof HTMLSelectElement && !typing && target.form?.matches("[data-submit-on-change]")) target.form.requestSubmit();
});
document.addEventListener("input", ({ target }) => {
  const form = target instanceof Element ? target.closest("form") : null;
  if (form?.matches("[data-previewed]")) preview(form);
});
// Empty filters stay out of the address.
document.addEventListener("formdata", ({ target, formData }) => {
  if (!(target instanceof HTMLFormElement) || target.method !== "get") return;
  for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
});
// Every retry is sent, so a double click must not ask for two.
document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.method !== "post") return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), 3000);
});
addEventListener("hashchange", signInFromLink);
signInFromLink();
