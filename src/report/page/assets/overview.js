// Which groups are open when a graph is first shown.

import { CRAMPED_ZOOM, READABLE_ZOOM, zoomToFit } from "./camera.js";
import { chartOf } from "./chart.js";
import { SMALL_GRAPH } from "./repeats.js";

const MOST_TRIES = 8;

/** A small graph is open whole. In a larger one the largest modules are, as long as all can be read in the window.
 * @type {(tree: Tree) => Set<string>} */
export function overviewOf(tree) {
  if (tree.nodes.size <= SMALL_GRAPH) return new Set(tree.groups.keys());
  const open = new Set();
  let candidates = tree.root.children;
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const modules = candidates.filter((unit) => unit.kind === "module");
    const [largest, ...others] = modules.sort((a, b) => b.leaves.length - a.leaves.length);
    const share = (largest?.leaves.length ?? 0) / tree.nodes.size;
    if (share < 0.2) break;
    const zoom = zoomToFit(chartOf(tree, new Set([...open, largest.key])));
    // A module that is most of the model says little while it is closed, so it is worth smaller text.
    const fits = zoom >= (share > 0.7 ? CRAMPED_ZOOM : READABLE_ZOOM);
    if (fits) open.add(largest.key);
    candidates = fits ? [...others, ...largest.children] : others;
  }
  return open;
}
