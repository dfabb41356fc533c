// The visitor's files, as the library in the worker sees them: slices to read, and slices to put into a download.

import { sliceReader } from "./slices.js";

/** So many new bytes of a download go into one blob, which the browser may keep on disk. */
const BLOB_BYTES = 1 << 25;

/** The model, and then any files of external data.
 * @type {File[]} */
let files = [];
/** @type {ReturnType<typeof sliceReader>[]} */
let readers = [];
/** @type {(fraction: number) => void} */
let onRead = () => {};
/** The places in the model's folder that each file was taken for, if folders are disregarded.
 * @type {Map<number, Set<string>> | undefined} */
let places;
/** The finished blobs of the download, the parts of the next one, and the new bytes among those. */
let download = { blobs: /** @type {Blob[]} */ ([]), parts: /** @type {BlobPart[]} */ ([]), bytes: 0 };

/** A browser tells no folders, so `weights/a.bin` can only be known as `a.bin`. The function that this gives tells
 * whether one file was then taken for two.
 * @type {(given: File[], tellProgress: (fraction: number) => void, disregardsFolders: boolean) => () => boolean} */
export function holdFiles(given, tellProgress, disregardsFolders) {
  [files, readers, onRead] = [given, given.map(sliceReader), tellProgress];
  places = disregardsFolders ? new Map() : undefined;
  return () => [...places.values()].some((all) => all.size > 1);
}

/** @type {(location: string) => number | undefined} */
export function findFile(location) {
  const path = location.split("/").filter((part) => part !== ".");
  if (path.includes("..") || path[0] === "" || (path.length > 1 && !places)) return undefined;
  const found = files.findIndex((file) => file.name === path.at(-1));
  if (found < 0) return undefined;
  places?.set(found, (places.get(found) ?? new Set()).add(path.join("/")));
  return found;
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
  if (end > 0) onRead(end / files[file].size);
  return undefined;
}

/** The bytes are a view of the library's memory, so they are copied.
 * @type {(bytes: Uint8Array<ArrayBuffer>) => void} */
export function addBytes(bytes) {
  download.parts.push(bytes.slice());
  download.bytes += bytes.length;
  if (download.bytes >= BLOB_BYTES)
    download = { blobs: [...download.blobs, new Blob(download.parts)], parts: [], bytes: 0 };
}

/** @type {(start: number, end: number) => void} */
export function addSlice(start, end) {
  download.parts.push(files[0].slice(start, end));
}

/** All that was added since the last call.
 * @type {() => Blob} */
export function takeDownload() {
  const blob = new Blob([...download.blobs, ...download.parts], { type: "application/octet-stream" });
  download = { blobs: [], parts: [], bytes: 0 };
  return blob;
}
