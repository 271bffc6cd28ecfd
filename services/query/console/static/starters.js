// @ts-check
// Fills the webhook's form with a starting point for its transformation, and with the header that goes with it.

const starters = [.../** @type {HTMLElement} */ (document.getElementById("starters")).querySelectorAll("button")];

/** @param {string} name */
const field = (name) => /** @type {HTMLTextAreaElement} */ (document.querySelector(`[name=${name}]`));

/** @param {string} header takes the place of another starting point's, but not of the visitor's own. */
function setHeader(header) {
  const headers = field("headers");
  const lines = headers.value.split("\n").filter((line) => !starters.some((starter) => starter.dataset.header === line));
  const taken = lines.some((line) => /^\s*content-type\s*:/i.test(line));
  if (header && !taken && !/^\s*poll:/i.test(field("url").value)) {
    lines.push(header);
    headers.closest("details")?.toggleAttribute("open", true);
  }
  headers.value = lines.join("\n");
}

for (const starter of starters) {
  starter.addEventListener("click", () => {
    setHeader(starter.dataset.header ?? "");
    field("transform").focus();
    field("transform").select();
    document.execCommand("insertText", false, starter.value); // Unlike setting the value, this can be undone.
  });
}
