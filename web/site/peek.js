// Repeats the panel's verdict at its lower edge while that lies further down, so that each change is seen to do something.

import { button, having } from "./assets/dom.js";
import { ui } from "./assets/state.js";

/** `verdict` holds a card. The keyboard and screen readers come to that itself.
 * @type {(verdict: HTMLElement) => HTMLElement} */
export function buildPeek(verdict) {
  const go = () => {
    verdict.focus({ preventScroll: true });
    verdict.scrollIntoView();
  };
  const peek = having(button("", go), { id: "peek", hidden: "", tabindex: -1, "aria-hidden": true });
  const changes = new MutationObserver(() => {
    peek.className = verdict.firstElementChild.className;
    peek.textContent = verdict.querySelector("b").textContent;
  });
  changes.observe(verdict, { childList: true });
  // The headline is in sight once the card is as far above the edge as the button is high.
  const sight = new IntersectionObserver(
    (entries) => {
      const { isIntersecting, boundingClientRect, rootBounds } = entries.at(-1);
      peek.hidden = isIntersecting || boundingClientRect.top < rootBounds.top;
    },
    { rootMargin: "0px 0px -30px" },
  );
  sight.observe(verdict);
  ui.signal.addEventListener("abort", () => sight.disconnect());
  return peek;
}
