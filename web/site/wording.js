// The library's messages are written for the command. Here they name the site's own controls.

/** What is said in place of a clause that matches. The first that fits counts.
 * @type {[RegExp, string][]} */
const CLAUSES = [
  [/^if the session fixes them, pass --allow .*$|pass --allow missing-size$|^--why tells more$/, ""],
  [/^(if such sizes are never fed), .*--dim .*$/, "$1, give each size a number"],
  [/^`--fuse` (.*)$/, "“Fuse” $1"],
  [/^(and \d+ more), which `?--format json`? \w+$/, "$1"],
  [/^`onnx-shapes convert --target \S+` with a --shape for each$/, "give each size a number"],
  [/^fill in this one and pass it with --rules: .*$/, "the command-line tool takes shape rules for such operators"],
  [/^--partial (.*)$/, "“In part” $1"],
  [/^(.*), and a custom one needs --rules$/, "$1"],
  [/^`onnx-shapes targets \S+` prints this one$/, "the command-line tool takes such profiles"],
  [/^(?:a range in --dim proves it|give ranges, as in --dim .*)$/, "a number for each size settles it"],
  [/^--dim or --shape fixes a size$/, "a number in its field fixes a size"],
  [/^(.*)`onnx-shapes simplify` with --shape(.*)$/, "$1giving each size a number$2"],
  [/^(.*)`onnx-shapes convert --target \S+`(.*)$/, "$1the conversion$2"],
  [/^(.*)`onnx-shapes convert --ir-version \d+`(.*)$/, "$1the conversion$2"],
  [/^add `--opset (\d+)`(.*)$/, "choose opset $1$2"],
  [/^(.*)`(?:onnx-shapes convert )?--opset (\d+)`(.*)$/, "$1choosing opset $2$3"],
  [/^(.*)`onnx-shapes free(?: MODEL -o OUT)?`(.*)$/, "$1“Free the batch”$2"],
  [/^(.*)`onnx-shapes fix[^`]*`(?: or `--ignore-declared`)?(.*)$/, "$1“Repair”$2"],
  [/^`?--ignore-declared`? disregards it$|^`onnx-shapes annotate` stores it$/, "“Repair” declares the inferred type"],
  [/^`onnx-shapes check MODEL` without sizes lists (.*)$/, "the Sizes tab lists $1"],
  [/^`onnx-shapes explain` (.*)$/, "a click on an axis $1"],
  [/^`--allow no-kernel` writes it for another runtime$/, "another target may take it"],
  [/^.*(?:^|[ `])--rules\b.*$/, "the command-line tool takes shape rules for such operators"],
  [/^.*`onnx-shapes cut\b.*$/, "the command-line tool can cut off an end of the model"],
  [
    /^.*(?:^|[ `])--(?:allow|axis|dim|follow|ignore-declared|keep|shape|value)\b.*$/,
    "the command-line tool has an option for this",
  ],
];

/** A remark in brackets, such as who refuses the model, stays.
 * @type {(text: string) => string} */
function reworded(text) {
  const [, clause, remark] = text.match(/^(.*?)( \([^()`]*\))?$/);
  const [pattern, replacement] = CLAUSES.find(([pattern]) => pattern.test(clause)) ?? [];
  return pattern ? clause.replace(pattern, replacement) + (remark ?? "") : text;
}

/** @type {(text: string) => string} */
export const forTheSite = (text) =>
  text.replace(/^.*(--|onnx-shapes ).*$/gm, (line) =>
    [...new Set(line.split("; ").map(reworded))].filter(Boolean).join("; "),
  );

/** The lines of the commands' summaries that must not be overlooked, as sentences.
 * @type {(summaries: string[]) => string[]} */
export const caveatsIn = (summaries) =>
  summaries
    .flatMap((summary) => summary.split("\n"))
    .flatMap((text) => {
      const [, dtype] = text.match(/^now (\w+): .*, 0 nodes in all, and 0 weights/) ?? [];
      if (dtype) return [`Nothing in it became ${dtype}.`];
      const [, tensors] = text.match(/^no bound within \S+ for ([^,]+),/) ?? [];
      return tensors ? [`${tensors} may overflow, which only a run can tell.`] : [];
    });

/** @type {(problem: Problem) => Problem} */
export const problemForTheSite = (problem) => ({
  ...problem,
  message: forTheSite(problem.message),
  details: problem.details.map(([label, text]) => [label, /^(hint|fix)$/.test(label) ? forTheSite(text) : text]),
});

/** Whether a problem, as reworded, sends the reader to that control.
 * @type {(problem: Problem) => boolean} */
export const namesRepair = ({ message, details }) =>
  [message, ...details.flat()].some((text) => text.includes("“Repair”"));

/** @type {(model: Data) => Data} */
export function modelForTheSite(model) {
  for (const link of model.links) link[3] &&= forTheSite(link[3]);
  model.check.problems = model.check.problems.map(problemForTheSite);
  return model;
}
