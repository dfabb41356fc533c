// The site's entry point: from a file to the viewer.

import { button, having } from "./assets/dom.js";
import { mount } from "./assets/viewer.js";
import { example, watchForFiles } from "./choose.js";
import { downloadButtons } from "./downloads.js";
import { ask, startEngine } from "./engine.js";
import { hideNotice, tell, tellProgress } from "./notice.js";
import { stopAsking } from "./static.js";

/** An address with this query opens the example, so that reload and a sent link work. */
const EXAMPLE = "?example";

const welcome = document.getElementById("welcome");
const picker = /** @type {HTMLInputElement} */ (document.getElementById("picker"));
const pick = () => picker.click();
/** @type {(() => void) | undefined} */
let unmount;
/** Counts the files that were given. Only the last is shown. */
let turns = 0;

/** @type {(getFiles: () => File[] | Promise<File[]>, query?: string) => Promise<void>} */
async function open(getFiles, query = "") {
  const turn = ++turns;
  try {
    const files = await getFiles();
    if (turn !== turns) return;
    const { name } = files[0];
    stopAsking();
    unmount?.();
    [welcome.hidden, document.title] = [false, "onnx-shapes"];
    history.replaceState(null, "", location.pathname + query + location.hash);
    tellProgress({ text: `Reading ${name}` });
    const model = JSON.parse(await ask("open", files, tellProgress));
    const other = having(button("", pick, "Open…"), { title: "Open another model. It never leaves your machine." });
    welcome.hidden = true;
    unmount = mount(document.body, model, { actions: [other, ...downloadButtons(model, name)] });
    hideNotice();
  } catch (error) {
    tell("error", "The model cannot be opened", error.message);
  }
}

startEngine();
watchForFiles(picker, open);
document.getElementById("pick").addEventListener("click", pick);
document.getElementById("example").addEventListener("click", () => open(example, EXAMPLE));
if (location.search === EXAMPLE) open(example, EXAMPLE);
