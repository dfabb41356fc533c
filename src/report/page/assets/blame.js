// The nodes at which a run fails, once the sizes break a requirement.

import { data, enclosing, groupBy, index, subgraphsOf } from "./model.js";

/** The nodes whose subgraphs hold this one, innermost first.
 * @type {(node: number) => number[]} */
const ownersOf = (node) =>
  enclosing(index.graphOfNode[node])
    .slice(0, -1)
    .map((graph) => data.graphs[graph].parent);

/** A need that both branches of an If have is listed once, with a node of one of them. But each branch that may
 * run fails at a node of its own.
 * @type {(refusal: Need, isFalse: (condition: string) => boolean, mayRun: (node: number) => boolean) => Need[]} */
export function failuresOf(refusal, isFalse, mayRun) {
  if (refusal.node === undefined) return [];
  const fork = ownersOf(refusal.node).findLast((owner) => subgraphsOf(owner).length > 1);
  if (fork === undefined) return [refusal];
  const broken = data.branchNeeds.filter(
    ({ node, condition }) => ownersOf(node).includes(fork) && mayRun(node) && isFalse(condition),
  );
  const firsts = [...groupBy(broken, ({ node }) => index.graphOfNode[node]).values()].map(([first]) => first);
  return firsts.length > 0 ? firsts : [{ ...refusal, node: fork }];
}
