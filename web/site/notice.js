// The one place in which the site tells that a file is being read, or why it cannot be.

const [notice, title, text, close] = ["", "-title", "-text", "-close"].map((part) =>
  document.getElementById(`notice${part}`),
);
const bar = /** @type {HTMLProgressElement} */ (document.getElementById("notice-progress"));

/** Where the keyboard was before a notice took it.
 * @type {Element | null} */
let before = null;

/** It takes the focus, so that the keyboard need not look for it.
 * @type {(tone: "" | "error", headline: string, details?: string) => void} */
export function tell(tone, headline, details = "") {
  notice.className = `floating ${tone}`;
  [title.textContent, text.textContent] = [headline, details];
  [notice.hidden, bar.hidden, close.hidden] = [false, true, false];
  if (!notice.contains(document.activeElement)) before = document.activeElement;
  close.focus();
}

/** @type {(headline: string, fraction?: number) => void} */
export function tellProgress(headline, fraction) {
  // A screen reader would say it again.
  if (title.textContent !== headline) [title.textContent, text.textContent] = [headline, ""];
  [notice.className, notice.hidden, bar.hidden, close.hidden] = ["floating", false, false, true];
  if (fraction === undefined) bar.removeAttribute("value");
  else bar.value = fraction;
}

export function hideNotice() {
  if (notice.contains(document.activeElement)) /** @type {HTMLElement} */ (before)?.focus();
  notice.hidden = true;
}

close.addEventListener("click", hideNotice);
addEventListener("keydown", ({ key }) => key === "Escape" && bar.hidden && hideNotice());
