// Runs the library off the page's thread. Each request gets any number of `progress` messages, and one reply.
// A request says all that it needs, so a new worker can take over from one that was ended.

import { holdFiles, takeDownload } from "./files.js";
import start, { Opened } from "./library.js";

const started = start();
/** @type {Opened | undefined} */
let model;
/** The plan that the model holds the result of.
 * @type {string | undefined} */
let made;

/** @type {(files: File[]) => Opened} */
function open(files) {
  let told = 0;
  /** @type {(progress: number) => void} */
  const tell = (progress) => {
    if (performance.now() < told + 100) return;
    told = performance.now();
    postMessage({ progress });
  };
  const isAmbiguous = holdFiles(files, tell, true);
  const opened = new Opened(files[0].name);
  if (!isAmbiguous()) return opened;
  opened.free();
  holdFiles(files, tell, false);
  return new Opened(files[0].name);
}

/** @type {(plan: Plan) => Outcome} */
function make(plan) {
  made = undefined;
  const outcome = model.make(JSON.stringify(plan.steps), JSON.stringify({ target: plan.target }), plan.name);
  made = JSON.stringify(plan);
  return JSON.parse(outcome);
}

/** @type {Record<string, (argument: any) => unknown>} */
const requests = {
  // The page is large, and passes more quickly as text.
  open: () => ({ page: model.page(), offer: JSON.parse(model.choices()) }),
  /** @type {(plan: Plan) => Findings} */
  check: ({ dims, target }) => JSON.parse(model.check(JSON.stringify({ dims, target }))),
  make,
  /** @type {(what: {plan: Plan, isData: boolean}) => Blob} */
  write({ plan, isData }) {
    if (made !== JSON.stringify(plan)) make(plan);
    model.write(isData);
    return takeDownload();
  },
};

addEventListener("message", async ({ data: { request, argument, files } }) => {
  try {
    await started;
    model ??= open(files);
    postMessage({ answer: requests[request](argument) });
  } catch (error) {
    // A download that failed halfway must not become the start of the next one.
    takeDownload();
    // The library refuses with a text. After anything else, such as a lack of memory, it cannot go on.
    postMessage(typeof error === "string" ? { refusal: error } : { crash: String(error) });
  }
});
