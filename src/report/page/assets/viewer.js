// The entry point: shows a model's data in an element.

import { keepAddress, readAddress } from "./address.js";
import { followWindow, isWhollySeen } from "./camera.js";
import { make } from "./dom.js";
import { listenToKeys } from "./keys.js";
import { loadModel } from "./model.js";
import { select } from "./navigate.js";
import { keepPanel } from "./panel.js";
import { buildPicture } from "./picture.js";
import { listenToPointer } from "./pointer.js";
import { buildShell } from "./shell.js";
import { judge } from "./sizes.js";
import { announce, resetState, state, ui } from "./state.js";

/** @type {(() => void) | undefined} */
let unmountLast;

/**
 * Adds the viewer to `parent`, in place of the one before. It is as high as the window, unless `--viewer-height` is set.
 * @param {HTMLElement} parent
 * @param {Data} model The parsed JSON of `report::page::data`.
 * @param {{actions?: Node[], tabs?: Tab[], zeroNote?: string}} host `actions` go to the end of the header, and `tabs`
 *   come first in the sidebar. A host that checks a size of 0 itself gives the note that stands under such a field.
 * @returns {() => void} Removes the viewer.
 */
export function mount(parent, model, { actions = [], tabs = [], zeroNote } = {}) {
  unmountLast?.();
  const [root, ending] = [make("div", "viewer"), new AbortController()];
  Object.assign(ui, { root, signal: ending.signal, zeroNote });
  parent.append(root);
  document.title = `${model.title} · onnx-shapes`;
  loadModel(model);
  resetState();
  judge(state.typed);
  buildShell(actions, tabs);
  buildPicture();
  keepPanel();
  listenToPointer();
  listenToKeys();
  keepAddress();
  readAddress();
  const error = model.check.problems.find(({ severity, node }) => severity === "error" && node !== undefined);
  if (error && !location.hash && !isWhollySeen()) {
    select({ node: error.node }, { notice: null });
    ui.showInSidebar();
  }
  ui.viewport.focus({ preventScroll: true });

  followWindow();
  const repaint = () => [announce("chart"), announce("camera")];
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint, { signal: ending.signal });
  unmountLast = () => {
    ending.abort();
    root.remove();
  };
  return unmountLast;
}
