// Runs the library off the page's thread. Each request gets any number of `progress` messages, and one answer.

import { holdFiles, takeDownload } from "./files.js";
import start, { Opened } from "./library.js";

const started = start();
/** @type {Opened | undefined} */
let model;

/** @type {(text: string, fraction?: number) => void} */
const tell = (text, fraction) => postMessage({ progress: { text, fraction } });

/** @type {Record<string, (argument: any) => unknown>} */
const requests = {
  /** @type {(files: File[]) => string} */
  open(files) {
    const { name } = files[0];
    let told = 0;
    holdFiles(files, (fraction) => {
      if (performance.now() < told + 100) return;
      told = performance.now();
      tell(`Reading ${name}`, fraction);
    });
    model?.free();
    model = undefined;
    model = new Opened(name);
    tell("Inferring the shapes");
    return model.page();
  },
  /** @type {(sizes: [string, string][]) => Download} */
  simplify(sizes) {
    const summary = model.simplify(
      sizes.map(([name]) => name),
      sizes.map(([, value]) => value),
    );
    return { summary, blob: takeDownload() };
  },
  /** @type {() => Download} */
  freeBatch: () => ({ summary: model.freeBatch(), blob: takeDownload() }),
};

addEventListener("message", async ({ data: { request, argument } }) => {
  try {
    await started;
    postMessage({ answer: requests[request](argument) });
  } catch (error) {
    // A download that failed halfway must not become the start of the next one.
    takeDownload();
    // The library refuses with a text. After anything else, such as a lack of memory, it cannot go on.
    postMessage(typeof error === "string" ? { refusal: error } : { crash: String(error) });
  }
});
