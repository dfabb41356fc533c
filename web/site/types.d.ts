// What passes between the page and the worker.

interface Progress {
  text: string;
  /** From 0 to 1, if it is known. */
  fraction?: number;
}

interface Download {
  blob: Blob;
  /** What the command prints. */
  summary: string;
}

/** Only workers have it, and their types do not mix with the page's. */
declare class FileReaderSync {
  readAsArrayBuffer(blob: Blob): ArrayBuffer;
}
