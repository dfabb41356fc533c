// The site's entry point: from a file to the viewer, and the history of the models that were open.
// Each entry of that history names its model, so that an address is never applied to another.

import { button, having, make } from "./assets/dom.js";
import { mount } from "./assets/viewer.js";
import { example, modelFirst, watchForFiles } from "./choose.js";
import { buildDeployTab } from "./deploy.js";
import { Engine, warmUp } from "./engine.js";
import { hideNotice, tell, tellProgress } from "./notice.js";
import { watchForChanges } from "./unchanged.js";
import { modelForTheSite } from "./wording.js";

/** An address with this query opens the example, so that reload and a sent link work. */
const EXAMPLE = "?example";
const ZERO_NOTE = "The picture keeps its formulas, which hold from 1 on.";

const welcome = document.getElementById("welcome");
const picker = /** @type {HTMLInputElement} */ (document.getElementById("picker"));
const pick = () => picker.click();

/** The files of each model that was open, by its key.
 * @type {Map<string, File[]>} */
const visited = new Map();
/** @type {(OpenModel & {entry: Entry, unmount: () => void}) | undefined} */
let current;
/** The engine of a file that is being read.
 * @type {Engine | undefined} */
let opening;
/** Counts the files that were given. Only the last is shown. */
let turns = 0;

function giveUpOpening() {
  opening?.stop();
  opening = undefined;
  return ++turns;
}

function close() {
  current?.unmount();
  current?.engine.stop();
  current = undefined;
  [welcome.hidden, document.title] = [false, "onnx-shapes"];
}

function goToStart() {
  history.pushState({ model: null }, "", location.pathname);
  followHistory();
  document.getElementById("pick").focus();
}

/** Gives a model its entry in the history. The address stays if it is about this model, or if it came as a link.
 * @type {(entry: Entry) => void} */
function enter(entry) {
  const [here, query] = [history.state?.model, entry.key === EXAMPLE ? EXAMPLE : ""];
  if (here?.key === entry.key || (current?.hasChanged && here?.name === entry.name)) {
    history.replaceState({ model: entry }, "");
  } else history.pushState({ model: entry }, "", location.pathname + query + (here ? "" : location.hash));
}

/** @type {() => Node[]} */
const headerActions = () => [
  having(button("", pick, "Open…"), { title: "Open another model. It never leaves your machine." }),
  having(button("", goToStart, "Start"), { title: "Go to the first page" }),
  having(make("a", "button", "Manual"), { href: "manual/browser.html", target: "_blank" }),
];

/** The model that is open stays until the new one is read.
 * @type {(getFiles: () => File[] | Promise<File[]>, isExample?: boolean) => Promise<void>} */
async function open(getFiles, isExample = false) {
  const turn = giveUpOpening();
  try {
    const files = await getFiles();
    const { name, size, lastModified } = files[0];
    const assertUnchanged = await watchForChanges(files);
    if (turn !== turns) return;
    const engine = new Engine(files);
    opening = engine;
    tellProgress(`Reading ${name}`);
    const { page, offer } = await engine.ask("open", null, (fraction) => tellProgress(`Reading ${name}`, fraction));
    opening = undefined;
    const entry = { name, key: isExample ? EXAMPLE : `${size} ${lastModified} ${name}` };
    visited.set(entry.key, files);
    enter(entry);
    close();
    hideNotice();
    welcome.hidden = true;
    const model = { engine, offer, assertUnchanged, isExample, hasChanged: false, entry, unmount() {} };
    current = model;
    model.unmount = mount(document.body, modelForTheSite(JSON.parse(page)), {
      actions: headerActions(),
      tabs: [["Deploy", () => buildDeployTab(model, pick)]],
      zeroNote: ZERO_NOTE,
    });
  } catch (error) {
    if (turn !== turns) return;
    giveUpOpening();
    tell("error", "The model cannot be opened", error.message);
  }
}

/** Shows the model of the present entry. It listens before the viewer does, which so sees only its own entries. */
function followHistory() {
  if (!history.state) {
    const linked = location.search === EXAMPLE ? { name: "example.onnx", key: EXAMPLE } : null;
    history.replaceState({ model: current?.entry ?? linked }, "");
  }
  /** @type {Entry | null} */
  const entry = history.state.model;
  if (entry && entry.key === current?.entry.key) return;
  giveUpOpening();
  close();
  hideNotice();
  if (entry?.key === EXAMPLE) open(example, true);
  else if (visited.has(entry?.key)) open(() => visited.get(entry.key));
  else if (entry) tell("", `Open ${entry.name} again, and you are back where you were`);
}

warmUp();
watchForFiles(picker, (getFiles) => open(() => modelFirst(getFiles(), current)));
document.getElementById("pick").addEventListener("click", pick);
document.getElementById("example").addEventListener("click", () => open(example, true));
addEventListener("popstate", followHistory);
followHistory();
