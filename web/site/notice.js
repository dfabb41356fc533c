// The one place in which the site tells its progress, a result or a refusal.

const [notice, title, text, close] = ["", "-title", "-text", "-close"].map((part) =>
  document.getElementById(`notice${part}`),
);
const bar = /** @type {HTMLProgressElement} */ (document.getElementById("notice-progress"));

/** @type {(tone: "" | "holds" | "error", headline: string, details?: string) => void} */
export function tell(tone, headline, details = "") {
  notice.className = `floating ${tone}`;
  [title.textContent, text.textContent] = [headline, details];
  [notice.hidden, bar.hidden, close.hidden] = [false, true, false];
}

/** @type {(progress: Progress) => void} */
export function tellProgress({ text, fraction }) {
  // A screen reader would say it again.
  if (notice.hidden || bar.hidden || title.textContent !== text) tell("", text);
  [bar.hidden, close.hidden] = [false, true];
  if (fraction === undefined) bar.removeAttribute("value");
  else bar.value = fraction;
}

export function hideNotice() {
  notice.hidden = true;
}

close.addEventListener("click", hideNotice);
addEventListener("keydown", ({ key }) => key === "Escape" && bar.hidden && hideNotice());
