// The data of the mounted model, and its indexes.

/** @type {Data} */
export let data;
/** @type {ReturnType<typeof indexOf>} */
export let index;

/** @type {<Key, Item>(items: Iterable<Item>, keyOf: (item: Item) => Key) => Map<Key, Item[]>} */
export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** @param {Data} model */
function indexOf(model) {
  const graphOfNode = new Int32Array(model.nodes.length);
  const graphOfValue = new Int32Array(model.values.length);
  /** @type {(number | undefined)[]} */
  const makers = new Array(model.values.length);
  model.graphs.forEach(({ nodes, given }, graph) => {
    for (const value of given) graphOfValue[value] = graph;
    for (const node of nodes) {
      graphOfNode[node] = graph;
      for (const value of present(model.nodes[node].outputs)) [graphOfValue[value], makers[value]] = [graph, node];
    }
  });
  return {
    main: model.graphs.length - 1,
    graphOfNode,
    graphOfValue,
    makers,
    subgraphs: groupBy(model.graphs.keys(), (graph) => model.graphs[graph].parent),
    problems: groupBy(model.check.problems, (problem) => problem.node),
    needs: groupBy(model.needs, (need) => need.node),
    branchNeeds: groupBy(model.branchNeeds, (need) => need.node),
    symbols: new Map(model.symbols.map((symbol) => [symbol.name, symbol])),
  };
}

/** @type {(model: Data) => void} */
export function loadModel(model) {
  [data, index] = [model, indexOf(model)];
}

/** Lets the nodes have these problems beside the model's own, in place of those that were added before.
 * @type {(added: Problem[]) => void} */
export function addProblems(added) {
  index.problems = groupBy([...data.check.problems, ...added], (problem) => problem.node);
}

/** Whether a problem lies between the model and where it is going, and is no fault of the model.
 * @type {(problem: Problem) => boolean} */
export const isObstacle = ({ severity, target, stopsConversion }) =>
  Boolean(stopsConversion) || (severity === "error" && target !== undefined);

/** @type {(values: (number | null)[]) => number[]} */
export const present = (values) => values.filter((value) => value !== null);

/** @type {(node: number) => Operator} */
export const operatorOf = (node) => data.operators[data.nodes[node].operator];

/** @type {(value: number) => Type} */
export const typeOf = (value) => data.types[data.values[value].type];

/** @type {(node: number) => number[]} */
export const subgraphsOf = (node) => index.subgraphs.get(node) ?? [];

/** @type {(value: number) => number[]} */
export const readersOf = (value) => [...data.nodes.keys()].filter((node) => data.nodes[node].inputs.includes(value));

/** A graph and those around it, innermost first.
 * @type {(graph: number) => number[]} */
export function enclosing(graph) {
  const { parent } = data.graphs[graph];
  return parent === undefined ? [graph] : [graph, ...enclosing(index.graphOfNode[parent])];
}

/** The input that a symbol is an axis of.
 * @type {(symbol: SizeSymbol) => number | undefined} */
export const inputOf = (symbol) =>
  data.graphs[index.main].given.find((value) => data.values[value].name === symbol.input);
