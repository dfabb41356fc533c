// The ways to give a model: dropping it, picking it, or taking the example.

/** The model first, and then the files that may hold its weights. Data files of the open model join it.
 * @type {(files: File[], open?: OpenModel) => File[]} */
export function modelFirst(files, open) {
  const needed = open?.offer.dataFiles.map((path) => path.split("/").at(-1)) ?? [];
  const names = files.map(({ name }) => name);
  if (names.some((name) => needed.includes(name)) && !names.some((name) => /\.onnx$/i.test(name))) {
    const [model, ...weights] = open.engine.files;
    return [model, ...files, ...weights.filter(({ name }) => !names.includes(name))];
  }
  const models = files.length === 1 ? files : files.filter((file) => /\.onnx$/i.test(file.name));
  if (models.length !== 1) {
    throw new Error(`error: ${models.length} of these ${files.length} files end in .onnx; give one model at a time`);
  }
  return [models[0], ...files.filter((file) => file !== models[0])];
}

/** @type {() => Promise<File[]>} */
export async function example() {
  const response = await fetch("example.onnx");
  if (!response.ok) throw new Error(`error: the example cannot be fetched (${response.status})`);
  return [new File([await response.blob()], "example.onnx")];
}

/** `open` gets a function that gives the files, or throws the reason why they will not do.
 * @type {(picker: HTMLInputElement, open: (files: () => File[]) => void) => void} */
export function watchForFiles(picker, open) {
  picker.addEventListener("change", () => {
    const files = [...picker.files];
    // The same file may be picked again, after it was exported again.
    picker.value = "";
    if (files.length > 0) open(() => files);
  });
  /** @type {(event: DragEvent, isOver: boolean) => boolean} */
  const takes = (event, isOver) => {
    if (!event.dataTransfer.types.includes("Files")) return false;
    event.preventDefault();
    document.body.classList.toggle("dragging", isOver);
    return true;
  };
  addEventListener("dragover", (event) => takes(event, true));
  addEventListener("dragleave", (event) => takes(event, false));
  addEventListener("drop", (event) => {
    if (!takes(event, false)) return;
    const files = [...event.dataTransfer.files];
    const folder = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).find((x) => x?.isDirectory);
    open(() => {
      if (folder)
        throw new Error(`error: ${folder.name}: this is a folder; drop the .onnx file in it, with its weights`);
      return files;
    });
  });
}
