// The panel that leads from the open model to one that can be deployed. Each change of a control is tried at once.

import { button, fill, having, make } from "./assets/dom.js";
import { data, enclosing, groupBy, index } from "./assets/model.js";
import { showOutlook } from "./assets/navigate.js";
import { problemSection } from "./assets/sidebar.js";
import { judged } from "./assets/sizes.js";
import { on, state, ui } from "./assets/state.js";
import { verdictCard } from "./assets/verdict.js";
import { isUsable } from "./claim.js";
import { buildControls, choose } from "./controls.js";
import { downloads } from "./downloads.js";
import {
  cardAfter,
  cardAsItIs,
  cardForSizes,
  changes,
  commandSection,
  grave,
  isForWantOfSizes,
  reasons,
} from "./outcome.js";
import { buildPeek } from "./peek.js";
import { chosenPlan, freedBatch, inputSizes, isEmptied, planOf, REPAIR, untypedSizes } from "./plan.js";
import { Changed } from "./unchanged.js";
import { forTheSite, namesRepair, problemForTheSite } from "./wording.js";

/** Milliseconds after the last key, before the work starts. */
const PAUSE = 250;

/** The labels of the nodes around one, as a problem's "inside" has them.
 * @type {(node: number) => string} */
const pathTo = (node) =>
  enclosing(index.graphOfNode[node])
    .slice(0, -1)
    .map((graph) => data.nodes[data.graphs[graph].parent].name)
    .reverse()
    .join(" > ");

/** Gives problems the numbers of their nodes, where the label leaves no doubt. A node without a name is known by its
 * place, which a rewrite moves.
 * @type {(problems: Problem[], isRewritten: boolean) => Problem[]} */
function onGraph(problems, isRewritten) {
  const nodes = groupBy(problems.length > 0 ? data.nodes.keys() : [], (node) => data.nodes[node].name);
  return problems.map((problem) => {
    const inside = problem.details.find(([label]) => label === "inside")?.[1] ?? "";
    const named = (!(isRewritten && /#\d+$/.test(problem.at)) && nodes.get(problem.at)) || [];
    const found = named.length > 1 ? named.filter((node) => pathTo(node) === inside) : named;
    return { ...problemForTheSite(problem), node: found.length === 1 ? found[0] : undefined };
  });
}

/** @type {(model: OpenModel, plan: Plan, onProgress?: (fraction: number) => void) => Promise<Outcome>} */
async function tryPlan({ engine }, plan, onProgress) {
  /** @type {Outcome} */
  const outcome = await engine.ask("make", plan, onProgress);
  const { declined, findings } = outcome;
  if (findings) findings.problems = onGraph(findings.problems, true);
  if (declined) {
    const isRewritten = declined.step > 0 || plan.steps[0].target !== undefined;
    const causes = new Set(grave(declined.problems));
    // A step that cannot tell what a node does says so in warnings.
    const problems = declined.problems.filter((problem) => causes.size === 0 || causes.has(problem));
    declined.problems = onGraph(problems, isRewritten).map((problem) => ({ ...problem, stopsConversion: true }));
  }
  return outcome;
}

/** The sizes without which a target that needs fixed ones gets no model.
 * @type {(asIs: Findings, outcome?: Outcome) => string[]} */
function sizesWanted(asIs, outcome) {
  const causes = outcome?.declined?.problems ?? [];
  const needsThem = [...asIs.problems, ...causes].some(({ code }) => code === "target-dynamic");
  return needsThem && causes.some(isForWantOfSizes) ? untypedSizes() : [];
}

/** Why the typed sizes are not tried at all.
 * @type {() => Child} */
function faultOfSizes() {
  const faulty = inputSizes().find(({ name }) => judged.faults.has(name) && !judged.zeros.has(name));
  if (faulty)
    return verdictCard(
      "error",
      `The size ${faulty.name} cannot be used.`,
      make("span", "", judged.faults.get(faulty.name)),
    );
  if (!/^([1-9]\d*)?$/.test(freedBatch()))
    return verdictCard("error", "The size batch cannot be used.", make("span", "", "Type a whole number, from 1 on."));
  return (
    isEmptied() &&
    verdictCard(
      "error",
      "These sizes leave nothing to compute.",
      make("span", "", "Only a cache or the like may have a length of 0."),
    )
  );
}

/** @type {(model: OpenModel, pick: () => void) => Child} */
function lackOfWeights({ offer: { absent }, isExample }, pick) {
  if (data.check.problems.some(({ code }) => code === "external-data")) return button("", pick, "Add the weights…");
  if (absent.length === 0) return null;
  if (isExample) return make("p", "muted", "The example comes without its weights, so there is nothing to download.");
  const names = make(
    "span",
    "",
    `It needs ${absent.slice(0, 3).join(", ")}${absent.length > 3 ? " and more" : ""}. There is no download until you add or drop ${absent.length > 1 ? "them" : "that file"}.`,
  );
  return verdictCard("warning", "Its weights are missing.", names, button("", pick, "Add the weights…"));
}

/** The tab. `pick` asks for files.
 * @type {(model: OpenModel, pick: () => void) => HTMLElement} */
export function buildDeployTab(model, pick) {
  const { controls, repair } = buildControls(model.offer);
  const verdict = having(make("div", "stack"), { id: "outlook", role: "status", tabindex: -1 });
  const [actions, command, rest] = [make("div", "stack"), make("div"), having(make("div"), { id: "reasons" })];
  const [file, { signal }] = [model.engine.files[0].name, ui];
  /** What `fix` makes of the model, once it has been tried.
   * @type {Outcome | undefined} */
  let repaired;
  const isBroken = data.check.verdict === "failed";
  const isFixable = data.check.problems.some(namesRepair);
  let [turns, timer, planned] = [0, 0, ""];

  /** @type {(card: Child, buttons?: Child, plan?: Plan, more?: Child) => void} */
  function show(card, buttons, plan, more) {
    if ([actions, command, rest].some((part) => part.contains(document.activeElement))) verdict.focus();
    fill(verdict, card);
    fill(actions, buttons);
    fill(command, plan && commandSection(plan));
    fill(rest, more);
  }

  /** @type {(error: Error) => Promise<void>} */
  async function showFailure(error) {
    const turn = turns;
    const cause = await model.assertUnchanged().then(
      () => error,
      (changed) => changed,
    );
    if (turn !== turns || signal.aborted) return;
    if (state.outlook?.verdict === "checking") showOutlook(undefined);
    if (cause instanceof Changed) {
      model.hasChanged = true;
      show(
        verdictCard("error", "There is no download.", make("span", "", cause.message)),
        button("primary", pick, "Open it again…"),
      );
    } else {
      const text = forTheSite(cause.message).replace(/^error: /, "");
      show(verdictCard("error", "The new model cannot be made.", make("span", "", text)), lackOfWeights(model, pick));
    }
  }

  /** @type {(plan: Plan, asIs: Findings, outcome: Outcome | undefined, wanted: string[]) => void} */
  function showResult(plan, asIs, outcome, wanted) {
    const isMade = isUsable(plan, outcome?.findings);
    const mayRepair = isBroken && repaired?.findings && !isMade && !state.choices.get("fix");
    const lack = lackOfWeights(model, pick);
    const card = () => (outcome ? cardAfter(plan, outcome) : cardAsItIs(plan, asIs));
    show(
      wanted.length > 0 ? cardForSizes(plan, wanted) : card(),
      [
        mayRepair && button("primary", () => choose("fix", "1"), "Repair it"),
        lack || (isMade && downloads(model, plan, outcome, showFailure)),
        outcome && changes(outcome),
      ],
      outcome ? plan : { ...plan, steps: [] },
      !outcome && isBroken && repaired?.declined
        ? problemSection("It cannot be repaired", repaired.declined.problems)
        : reasons(asIs, outcome),
    );
  }

  /** @type {(plan: Plan, onProgress: (fraction: number) => void) => Promise<void>} */
  async function work(plan, onProgress) {
    const turn = turns;
    const isCurrent = () => turn === turns && !signal.aborted;
    /** @type {Findings} */
    let asIs = data.check;
    if (plan.target || plan.dims.length > 0) {
      asIs = await model.engine.ask("check", plan, onProgress);
      if (!isCurrent()) return;
      asIs.problems = onGraph(asIs.problems, false);
      showOutlook({ ...asIs, problems: asIs.problems.filter(({ target }) => target !== undefined) });
    }
    if ((isBroken || isFixable) && !repaired) {
      repaired = await tryPlan(model, planOf(file, [REPAIR]), onProgress);
      repair.hidden &&= !repaired.findings;
      if (!isCurrent()) return;
    }
    const isIdle = plan.steps.length === 0 || (plan.isOnlyForTarget && asIs.verdict === "ok");
    const outcome = isIdle ? undefined : await tryPlan(model, plan, onProgress);
    if (outcome) await model.assertUnchanged();
    if (!isCurrent()) return;
    const wanted = sizesWanted(asIs, outcome);
    if (wanted.length > 0) outcome.declined.problems = outcome.declined.problems.filter((x) => !isForWantOfSizes(x));
    const known = [...data.check.problems, ...(state.outlook?.problems ?? [])].map(
      ({ node, message }) => `${node} ${message}`,
    );
    const added =
      outcome?.declined?.problems.filter(({ node, message }) => !known.includes(`${node} ${message}`)) ?? [];
    if (added.length > 0) showOutlook({ ...asIs, problems: [...(state.outlook?.problems ?? []), ...added] });
    if (plan.target && outcome?.findings?.verdict === "ok") showOutlook({ ...state.outlook, isMended: true });
    showResult(plan, asIs, outcome, wanted);
  }

  function refresh() {
    const [plan, fault] = [chosenPlan(file), faultOfSizes()];
    const key = JSON.stringify([plan, fault && /** @type {Node} */ (fault).textContent]);
    if (key === planned) return;
    planned = key;
    const turn = ++turns;
    clearTimeout(timer);
    repair.hidden &&= !state.choices.get("fix");
    const isPlain = plan.steps.length === 0;
    showOutlook(
      fault || (!plan.target && judged.zeros.size === 0)
        ? undefined
        : { verdict: "checking", targets: [], problems: [] },
    );
    if (fault) return show(fault);
    const bar = having(make("progress"), { "aria-label": "Progress" });
    show(verdictCard("", "Checking…", bar), null, plan);
    const start = () =>
      work(plan, (fraction) => (bar.value = fraction)).catch((error) => turn === turns && showFailure(error));
    timer = setTimeout(() => signal.aborted || start(), isPlain ? 0 : PAUSE);
  }

  // The viewer is still being put together when it first tells of the sizes.
  on(["sizes", "choices"], () => queueMicrotask(refresh));
  return having(make("div", "", controls, verdict, actions, rest, command, buildPeek(verdict)), { id: "deploy" });
}
