// The buttons that download a changed model.

import { button, having, make } from "./assets/dom.js";
import { ask } from "./engine.js";
import { tell, tellProgress } from "./notice.js";
import { askForSizes } from "./static.js";

/** The last download, which the browser may still be reading.
 * @type {string | undefined} */
let address;

/** @type {(blob: Blob, name: string) => void} */
function save(blob, name) {
  if (address) URL.revokeObjectURL(address);
  address = URL.createObjectURL(blob);
  having(make("a"), { href: address, download: name }).click();
}

/** @type {(model: Data, file: string) => Node[]} */
export function downloadButtons(model, file) {
  let isWorking = false;
  /** @type {(working: boolean) => void} */
  const setWorking = (working) => {
    isWorking = working;
    // A button that is disabled would lose the focus.
    for (const each of buttons) each.ariaDisabled = String(working);
  };
  /** @type {(kind: string, request: string, argument?: unknown) => Promise<void>} */
  const download = async (kind, request, argument) => {
    const name = `${file.replace(/\.onnx$/i, "")}.${kind}.onnx`;
    setWorking(true);
    tellProgress({ text: `Making ${name}` });
    try {
      const { blob, summary } = await ask(request, argument);
      save(blob, name);
      tell("holds", `Made ${name}`, summary);
    } catch (error) {
      tell("error", `There is no ${kind} model`, error.message);
    }
    setWorking(false);
  };
  const downloadStatic = async () => {
    const sizes = await askForSizes(model);
    if (sizes) await download("static", "simplify", sizes);
  };
  /** @type {[string, string, () => void][]} */
  const kinds = [
    ["Simplified", "without needless shape arithmetic", () => download("simplified", "simplify", [])],
    ["Static…", "with every size fixed", downloadStatic],
    ["Batch-freed", "with its baked-in batch size made dynamic", () => download("batch-freed", "freeBatch")],
  ];
  const buttons = kinds.map(([label, what, action]) =>
    having(
      button("", () => isWorking || action(), label),
      { title: `Download the model ${what}` },
    ),
  );
  return [make("span", "muted", "Download"), ...buttons];
}
