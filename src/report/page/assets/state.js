// What is shown, and the notices that tell the parts of the page when it changes.

/** @type {ReturnType<typeof freshState>} */
export let state;

/** The parts of the page that several scripts use. `shell.js` makes them.
 * @type {{root: HTMLElement, viewport: HTMLElement, panel: HTMLElement, minimap: HTMLElement, search: HTMLInputElement, signal: AbortSignal, showInSidebar: (part?: HTMLElement) => void, zeroNote?: string}} */
export const ui = {
  root: null,
  viewport: null,
  panel: null,
  minimap: null,
  search: null,
  signal: null,
  showInSidebar: null,
};

function freshState() {
  return {
    graph: -1,
    arithmetic: false,
    /** @type {Tree} */
    tree: null,
    /** The keys of the open groups.
     * @type {Set<string>} */
    open: new Set(),
    /** @type {Chart} */
    chart: null,
    /** @type {Target | null} */
    selection: null,
    /** The unit in which the selection is seen.
     * @type {Unit | undefined} */
    unit: undefined,
    /** What the field of each size holds.
     * @type {Map<string, string>} */
    typed: new Map(),
    /** What the controls of the host's tabs hold. The address keeps it too.
     * @type {Map<string, string>} */
    choices: new Map(),
    /** What the host has found at the typed sizes and with those choices.
     * @type {Outlook | undefined} */
    outlook: undefined,
    /** How each graph was left.
     * @type {Map<number, View>} */
    views: new Map(),
    /** @type {Map<string, Tree>} */
    trees: new Map(),
    notices: new EventTarget(),
  };
}

export function resetState() {
  state = freshState();
}

/** A "step" is worth an entry in the browser's history, and a "nudge" only changes the present one.
 * @typedef {"chart" | "selection" | "sizes" | "choices" | "outlook" | "camera" | "step" | "nudge"} Notice */

/** @type {(notices: Notice[], listener: () => void) => void} */
export function on(notices, listener) {
  for (const notice of notices) state.notices.addEventListener(notice, listener, { signal: ui.signal });
}

/** @type {(notice: Notice) => void} */
export function announce(notice) {
  state.notices.dispatchEvent(new Event(notice));
}

/** The frame of the selection, or of the closed group that hides it.
 * @type {() => Frame | undefined} */
export function selectedFrame() {
  let { unit } = state;
  while (unit && !state.chart.frameOf.has(unit)) unit = unit.parent;
  return state.chart.frameOf.get(unit);
}
