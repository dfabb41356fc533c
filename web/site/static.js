// Asks for the sizes of the static model.

import { fill, having, make } from "./assets/dom.js";
import { state } from "./assets/state.js";

const dialog = /** @type {HTMLDialogElement} */ (document.getElementById("static"));

/** Each field starts with what is typed in the viewer. Gives nothing if the visitor cancels.
 * @type {(model: Data) => Promise<[name: string, size: string][] | undefined>} */
export async function askForSizes(model) {
  const symbols = model.symbols.filter(({ kind }) => kind === "input");
  if (symbols.length === 0) return [];
  const fields = symbols.map(({ name }) =>
    having(make("input"), {
      value: state.typed.get(name) ?? "",
      required: "",
      inputmode: "numeric",
      pattern: "\\s*\\d+\\s*",
      title: "A whole number",
      autocomplete: "off",
    }),
  );
  const rows = symbols.map(({ name, input, axis }, at) =>
    make("label", "size", make("code", "", name), fields[at], make("span", "muted", `axis ${axis} of ${input}`)),
  );
  fill(document.getElementById("static-sizes"), rows);
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  return dialog.returnValue === "download" ? symbols.map(({ name }, at) => [name, fields[at].value]) : undefined;
}

export function stopAsking() {
  dialog.close();
}
