// The controls that say where the model is going. What they hold is in the viewer's state, and so in the address.

import { fill, having, make, section, titled } from "./assets/dom.js";
import { data, groupBy } from "./assets/model.js";
import { sizeField, withSizes } from "./assets/sidebar.js";
import { announce, on, state } from "./assets/state.js";
import { needList } from "./assets/verdict.js";
import { freedBatch, gainsBatch, hasBakedBatch, inputSizes } from "./plan.js";

/** @type {(name: string, value: string) => void} */
export function choose(name, value) {
  state.choices.set(name, value);
  announce("choices");
  announce("nudge");
}

/** @type {(value: string, text?: string) => HTMLElement} */
const option = (value, text = value) => having(make("option", "", text), { value });

/** The first option changes nothing, and also stands for a value from the address that is not offered.
 * @type {(name: string, label: string, ...options: Child[]) => HTMLElement} */
function menu(name, label, ...options) {
  const select = having(make("select", "", options), { id: `to-${name}`, autocomplete: "off" });
  select.addEventListener("change", () => choose(name, select.value));
  on(["sizes", "choices"], () => {
    select.value = state.choices.get(name) ?? "";
    if (select.selectedIndex < 0) [select.value] = ["", state.choices.delete(name)];
  });
  return make("div", "choice", having(make("label", "", label), { for: select.id }), select);
}

/** `isImplied` tells when other choices do the same anyway.
 * @type {(name: string, label: string, about: string, isImplied?: () => boolean) => HTMLElement} */
function tick(name, label, about, isImplied = () => false) {
  const box = having(make("input"), { id: `to-${name}`, type: "checkbox", autocomplete: "off" });
  box.addEventListener("change", () => choose(name, box.checked ? "1" : ""));
  on(["sizes", "choices"], () => {
    box.disabled = isImplied();
    box.checked = box.disabled || Boolean(state.choices.get(name));
  });
  return make("label", "tick", box, make("span", "", label, make("span", "muted", ` · ${about}`)));
}

/** The first target is the default, and the earlier releases of a runtime go last.
 * @type {(targets: Offer["targets"]) => Child} */
function targetOptions([[, title], ...others]) {
  const kinds = groupBy(others, ([name]) => name.includes(":"));
  const releases = (kinds.get(true) ?? []).map(([name]) => option(name));
  return [
    option("", title),
    (kinds.get(false) ?? []).map(([name, text]) => option(name, `${name}: ${text}`)),
    having(make("optgroup", "", releases), { label: "Earlier releases" }),
  ];
}

/** @type {() => Child} */
function sizeControls() {
  const accepted = make("div");
  withSizes(() => fill(accepted, data.check.accepts?.length > 0 && needList(data.check.accepts)));
  return [section("At which sizes?", inputSizes(), sizeField), accepted];
}

/** The size of a freed batch, for a model that has a number there.
 * @type {() => HTMLElement} */
function batchField() {
  const attributes = { id: "to-batch", inputmode: "numeric", placeholder: "any", autocomplete: "off" };
  const input = having(make("input"), attributes);
  const field = make("label", "size", "The new batch size", input);
  input.addEventListener("input", () => choose("batch", input.value));
  on(["sizes", "choices"], () => {
    const text = state.choices.get("batch") ?? "";
    if (input.value !== text) input.value = text;
    field.hidden = !gainsBatch();
  });
  return field;
}

/** `repair` is the control that is shown only once a repair is known to help.
 * @type {(offer: Offer) => {controls: Child, repair: HTMLElement}} */
export function buildControls({ targets, opset, opsets: [oldest, newest], dataFiles }) {
  const opsets = Array.from({ length: newest - oldest + 1 }, (_, at) => newest - at).filter((other) => other !== opset);
  const isSimplified = () =>
    Boolean(state.choices.get("fuse") || freedBatch()) ||
    inputSizes().some(({ name }) => state.typed.get(name)?.trim());
  const repair = having(tick("fix", "Repair", "mends the faults of the file"), { hidden: "" });
  const partial = tick("partial", "In part", "the rest stays on the CPU");
  on(["sizes", "choices"], () => (partial.hidden = !state.choices.get("target")));
  const controls = [
    titled(
      "Where is it going?",
      menu("target", "Target", targetOptions(targets)),
      menu(
        "opset",
        "Opset",
        option("", opset ? `automatic (now ${opset})` : "automatic"),
        opsets.map((x) => option(String(x))),
      ),
      menu(
        "dtype",
        "Floats",
        option("", "as they are"),
        ["float16", "bfloat16", "float32"].map((x) => option(x)),
      ),
      menu(
        "weights",
        "Weights",
        option("", "where they are"),
        dataFiles.length > 0 && option("inline", "in the model's file"),
        option("external", "in one file beside it"),
      ),
    ),
    sizeControls(),
    titled(
      "On the way",
      repair,
      hasBakedBatch() && [tick("free", "Free the batch", "any batch size runs"), batchField()],
      tick("simplify", "Simplify", "the same results", isSimplified),
      tick("fuse", "Fuse", "changes the last bits"),
      partial,
    ),
  ];
  return { controls, repair };
}
