// The buttons that download a new model, one for each of its files.

import { button, fill, having, make } from "./assets/dom.js";

/** The last address of each file, which the browser may still be reading.
 * @type {Map<boolean, string>} */
const addresses = new Map();

/** @type {(blob: Blob, name: string, isData: boolean) => void} */
function save(blob, name, isData) {
  if (addresses.has(isData)) URL.revokeObjectURL(addresses.get(isData));
  addresses.set(isData, URL.createObjectURL(blob));
  having(make("a"), { href: addresses.get(isData), download: name }).click();
}

/** @type {(bytes: number) => string} */
function sizeText(bytes) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["bytes", "kB", "MB", "GB"][power]}`;
}

/** `fail` is told why a file could not be put together.
 * @type {(model: OpenModel, plan: Plan, outcome: Outcome, fail: (error: Error) => void) => HTMLElement} */
export function downloads({ engine, assertUnchanged }, plan, { size, ownData, sharedData }, fail) {
  const status = having(make("p", "muted"), { id: "downloaded", role: "status" });
  /** @type {(name: string, isData: boolean) => Promise<void>} */
  const download = async (name, isData) => {
    // A button that is disabled would lose the focus.
    if (list.ariaBusy === "true") return;
    const bar = having(make("progress"), { "aria-label": `Writing ${name}` });
    list.ariaBusy = "true";
    fill(status, bar);
    try {
      const blob = await engine.ask("write", { plan, isData }, (fraction) => (bar.value = fraction));
      await assertUnchanged();
      save(blob, name, isData);
      fill(status, `The download of ${name} has started.`);
    } catch (error) {
      fail(error);
    }
    list.ariaBusy = "false";
  };
  /** @type {(name: string, bytes: number, isData: boolean) => HTMLElement} */
  const fileButton = (name, bytes, isData) =>
    button(
      "primary download",
      () => download(name, isData),
      make("span", "", `Download ${name}`),
      " ",
      make("small", "", sizeText(bytes)),
    );
  const beside = sharedData.length > 0 && `beside the weights shared with the original: ${sharedData.join(", ")}.`;
  const advice = ownData
    ? `Keep both files under these names, ${beside || "in one folder."}`
    : beside && `Put it ${beside}`;
  const list = make(
    "div",
    "stack",
    fileButton(plan.name, size, false),
    ownData && fileButton(...ownData, true),
    advice && make("p", "muted", advice),
    status,
  );
  return list;
}
