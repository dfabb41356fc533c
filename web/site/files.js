// The visitor's files, as the library in the worker sees them: slices to read, and slices to put into a download.

import { sliceReader } from "./slices.js";

/** The model, and then any files of external data.
 * @type {File[]} */
let files = [];
/** @type {ReturnType<typeof sliceReader>[]} */
let readers = [];
/** @type {(fraction: number) => void} */
let onRead = () => {};
/** @type {BlobPart[]} */
let download = [];

/** @type {(given: File[], tellProgress: (fraction: number) => void) => void} */
export function holdFiles(given, tellProgress) {
  [files, readers, onRead] = [given, given.map(sliceReader), tellProgress];
}

/** A browser tells no folders, so only a file that lies beside the model can be known by its name.
 * @type {(location: string) => number | undefined} */
export function findFile(location) {
  const found = files.findIndex((file) => file.name === location.replace(/^(\.\/)+/, ""));
  return found < 0 ? undefined : found;
}

/** @type {(file: number) => number} */
export const fileSize = (file) => files[file].size;

/** @type {(file: number, offset: number, buffer: Uint8Array) => string | undefined} */
export function readSlice(file, offset, buffer) {
  const end = offset + buffer.length;
  try {
    readers[file](offset, buffer);
  } catch (error) {
    return `the browser cannot read it (${error.message})`;
  }
  if (file === 0 && end > 0) onRead(end / files[0].size);
  return undefined;
}

/** The bytes are a view of the library's memory, so they are copied.
 * @type {(bytes: Uint8Array<ArrayBuffer>) => void} */
export function addBytes(bytes) {
  download.push(bytes.slice());
}

/** @type {(start: number, end: number) => void} */
export function addSlice(start, end) {
  download.push(files[0].slice(start, end));
}

/** All that was added since the last call.
 * @type {() => Blob} */
export function takeDownload() {
  const blob = new Blob(download, { type: "application/octet-stream" });
  download = [];
  return blob;
}
