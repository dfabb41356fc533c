// The page's side of the worker: one request at a time, as a promise.

/** @type {Worker | null} */
let worker = null;
let isBusy = false;

/** Loads the library, so that it is ready by the time that a file is dropped. */
export function startEngine() {
  worker?.terminate();
  worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
  worker.onerror = () => (worker = null);
}

/** A request that is still running is given up, with the model that it was about. Its promise never settles.
 * @type {(request: string, argument: unknown, onProgress?: (progress: Progress) => void) => Promise<any>} */
export function ask(request, argument, onProgress) {
  if (isBusy || !worker) startEngine();
  isBusy = true;
  return new Promise((resolve, reject) => {
    /** @type {(cause: string) => void} */
    const crash = (cause) => {
      worker.terminate();
      [worker, isBusy] = [null, false];
      reject(new Error(`error: the browser could not go on (${cause}); open the file again, or use the command`));
    };
    worker.onerror = (event) => crash(event.message ?? "the library did not load");
    worker.onmessage = ({ data }) => {
      if (data.progress) return onProgress?.(data.progress);
      if (data.crash) return crash(data.crash);
      isBusy = false;
      return "refusal" in data ? reject(new Error(data.refusal)) : resolve(data.answer);
    };
    worker.postMessage({ request, argument });
  });
}
