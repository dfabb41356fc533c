// Notices that a file has changed on disk. Chromium then refuses to read it, but Firefox gives the new bytes, and
// a download would be a mix of two models.

/** So many places are compared in all files together, and at least two in each. */
const SAMPLES = 512;
const SAMPLE_BYTES = 4096;

export class Changed extends Error {}

/** Evenly spread, from the first byte to the last. A small file is taken whole.
 * @type {(file: File, count: number) => Promise<Uint8Array>} */
async function sample(file, count) {
  const step = (file.size - SAMPLE_BYTES) / (count - 1);
  const starts = Array.from({ length: count }, (_, at) => Math.round(at * step));
  const parts = step <= SAMPLE_BYTES ? [file] : starts.map((start) => file.slice(start, start + SAMPLE_BYTES));
  return new Uint8Array(await new Blob(parts).arrayBuffer());
}

/** Gives a function that throws `Changed` unless the files are still as they are now.
 * @type {(files: File[]) => Promise<() => Promise<void>>} */
export async function watchForChanges(files) {
  const count = Math.max(2, Math.floor(SAMPLES / files.length));
  const read = () => Promise.all(files.map((file) => sample(file, count).catch(() => new Uint8Array())));
  const before = await read();
  return async () => {
    const now = await read();
    const at = before.findIndex((old, at) => old.length !== now[at].length || old.some((x, i) => x !== now[at][i]));
    if (at >= 0) throw new Changed(`${files[at].name} has changed on disk since it was opened.`);
  };
}
