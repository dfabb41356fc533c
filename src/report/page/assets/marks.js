// What is amiss with a node, or with the nodes in a group or a subgraph.

import { count } from "./dom.js";
import { data, index, isObstacle, present, subgraphsOf } from "./model.js";
import { failureAt, isSkipped, judged, whyVoid } from "./sizes.js";

/** Those that a group takes on from any of its nodes, worst first.
 * @type {Mark["kind"][]} */
const SERIOUS = ["error", "broken", "obstacle", "risky", "warning", "unknown"];

/** @type {Record<string, string>} */
const BADGES = {
  error: "error",
  broken: "fails here",
  obstacle: "in the way",
  risky: "may fail",
  warning: "warning",
  unknown: "unknown",
};

/** @type {(node: number) => Mark["kind"] | undefined} */
function ownMark(node) {
  const { state: outcome, outputs } = data.nodes[node];
  const problems = index.problems.get(node);
  if (problems?.some((problem) => problem.severity === "error" && !isObstacle(problem))) return "error";
  if (failureAt(node)) return "broken";
  if (problems?.some(isObstacle)) return "obstacle";
  if (judged.isTyped) {
    if (isSkipped(index.graphOfNode[node])) return "skipped";
    if (judged.risks.some((need) => need.node === node)) return "risky";
  }
  if (outcome === "failed" && !problems) {
    // The fault is in its subgraph, or like one that is reported, or in a branch that need not run.
    return subgraphsOf(node).length > 0 ? "after-fault" : data.check.fails ? "error" : "risky";
  }
  if (outcome === "unknown") return "unknown";
  if (problems) return "warning";
  if (outcome === "after-fault") return outcome;
  return judged.isTyped && present(outputs).some(whyVoid) ? "void" : undefined;
}

/** The marks of a node and of all that is in its subgraphs.
 * @type {(node: number, marks: Map<Mark["kind"], number>) => void} */
function tally(node, marks) {
  const kind = ownMark(node);
  marks.set(kind, (marks.get(kind) ?? 0) + 1);
  for (const graph of subgraphsOf(node)) for (const inner of data.graphs[graph].nodes) tally(inner, marks);
}

/** @type {(unit: Unit) => Mark | undefined} */
export function markOf(unit) {
  const own = unit.kind === "node" ? ownMark(unit.id) : undefined;
  /** @type {Map<Mark["kind"], number>} */
  const marks = new Map();
  for (const leaf of unit.leaves) tally(leaf.id, marks);
  const kind = SERIOUS.find((serious) => marks.has(serious));
  if (!kind) {
    const quiet = unit.kind === "node" ? own : marks.has(undefined) ? undefined : [...marks.keys()][0];
    return quiet && { kind: quiet };
  }
  if (kind === own) return { kind, badge: BADGES[kind] };
  const number = marks.get(kind);
  const inside = {
    broken: "fails inside",
    obstacle: `${number.toLocaleString("en")} in the way`,
    risky: "may fail inside",
    unknown: `${number.toLocaleString("en")} unknown`,
  };
  return {
    kind,
    badge: kind === "error" || kind === "warning" ? count(number, kind) : inside[/** @type {"broken"} */ (kind)],
  };
}
