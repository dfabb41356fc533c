// The page's side of the worker. Each model has an engine of its own, so a file that is none disturbs nothing.

/** A request that is no longer wanted gets this many milliseconds to end, before the worker is replaced. */
const GRACE = 400;

const newWorker = () => new Worker(new URL("worker.js", import.meta.url), { type: "module" });

/** @type {Worker | undefined} */
let spare;

/** Loads the library, so that it is ready by the time that a file is dropped. */
export function warmUp() {
  spare = newWorker();
  spare.onerror = () => (spare = undefined);
}

export class Engine {
  /** @type {Worker | undefined} */
  #worker;
  /** It settles when the worker has answered.
   * @type {Promise<unknown> | undefined} */
  #running;
  #turns = 0;

  /** @param {File[]} files The model, and then the files that may hold its weights. */
  constructor(files) {
    this.files = files;
  }

  /** An earlier request is given up, and its promise never settles.
   * @type {(request: string, argument?: unknown, onProgress?: (fraction: number) => void) => Promise<any>} */
  async ask(request, argument, onProgress) {
    const turn = ++this.#turns;
    const never = new Promise(() => {});
    if (this.#running) await Promise.race([this.#running, new Promise((resolve) => setTimeout(resolve, GRACE))]);
    if (turn !== this.#turns) return never;
    if (this.#running) this.#endWorker();
    const running = this.#send(
      { request, argument, files: this.files },
      (x) => turn === this.#turns && onProgress?.(x),
    );
    this.#running = running;
    const reply = await running;
    if (reply.crash) this.#endWorker();
    this.#running = undefined;
    if (turn !== this.#turns) return never;
    if (reply.crash) throw new Error(`error: the browser could not go on (${reply.crash}); the command may`);
    if ("refusal" in reply) throw new Error(reply.refusal);
    return reply.answer;
  }

  stop() {
    this.#turns++;
    this.#endWorker();
  }

  #endWorker() {
    this.#worker?.terminate();
    [this.#worker, this.#running] = [undefined, undefined];
  }

  /** @type {(message: unknown, onProgress: (fraction: number) => void) => Promise<Reply>} */
  #send(message, onProgress) {
    if (!this.#worker) [this.#worker, spare] = [spare ?? newWorker(), undefined];
    return new Promise((resolve) => {
      this.#worker.onerror = (event) => resolve({ crash: event.message ?? "the library did not load" });
      this.#worker.onmessage = ({ data }) => ("progress" in data ? onProgress(data.progress) : resolve(data));
      this.#worker.postMessage(message);
    });
  }
}
