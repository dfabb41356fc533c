// What the panel says of a plan: the verdict, the way to a download, the nodes in the way, and the command.

import { button, count, having, make, titled } from "./assets/dom.js";
import { isObstacle } from "./assets/model.js";
import { problemSection } from "./assets/sidebar.js";
import { verdictCard } from "./assets/verdict.js";
import { claimCard, line, placeName } from "./claim.js";
import { commandOf } from "./plan.js";
import { caveatsIn, forTheSite } from "./wording.js";

/** @type {(problems: Problem[]) => Problem[]} */
export const grave = (problems) =>
  problems.filter(
    ({ severity, code, stopsConversion }) => severity === "error" || code === "undecided" || stopsConversion,
  );

/** The verdict on the model as it is.
 * @type {(plan: Plan, asIs: Findings) => HTMLElement} */
export const cardAsItIs = (plan, asIs) =>
  claimCard(plan, asIs, false, asIs.verdict === "ok" && line("Choose above what you want changed."));

/** What a conversion for a target runs into for want of fixed sizes.
 * @type {(problem: Problem) => boolean} */
export const isForWantOfSizes = ({ code }) => code === "target-dynamic" || code === "unverified";

/** @type {(plan: Plan, names: string[]) => HTMLElement} */
export const cardForSizes = (plan, names) =>
  verdictCard(
    "warning",
    `${placeName(plan)} needs fixed sizes.`,
    line(`Type a number for ${new Intl.ListFormat("en").format(names)}.`),
  );

/** The verdict on the new model, or on why there is none.
 * @type {(plan: Plan, outcome: Outcome) => HTMLElement} */
export function cardAfter(plan, { declined, findings, summaries }) {
  if (!declined)
    return claimCard(
      plan,
      findings,
      true,
      caveatsIn(summaries).map((text) => line(text)),
    );
  const nodes = new Set(declined.problems.filter(({ at }) => at).map((problem) => problem.node ?? problem)).size;
  const first = declined.problems.find(({ code }) => code === "target-dynamic") ?? declined.problems[0];
  const reason = [first?.message, first?.details.find(([label]) => label === "hint")?.[1]].filter(Boolean).join("; ");
  const isAboutNodes =
    first?.code !== "target-dynamic" &&
    declined.problems.some(({ at, code }) => at && /^(target-|cannot-|undecided)/.test(code));
  const text = isAboutNodes ? `${count(nodes, "node")} ${nodes === 1 ? "is" : "are"} in the way` : reason;
  return verdictCard("error", "The new model cannot be made.", line(text.replace(/[^.?]$/, "$&.")));
}

/** What is in the way. What the new model mends is only told for the record.
 * @type {(asIs: Findings, outcome?: Outcome) => Child} */
export function reasons(asIs, outcome) {
  const own = grave(asIs.problems);
  if (!outcome) return problemSection(own.some(isObstacle) ? "In the way" : "Why", own);
  const left = grave((outcome.declined ?? outcome.findings).problems);
  const others = own.filter(({ message }) => !left.some((problem) => problem.message === message));
  const before = make(
    "details",
    "",
    make("summary", "", "What was in the way of the original"),
    problemSection("As it is", others),
  );
  return [problemSection("In the way", left), others.length > 0 && before];
}

/** @type {(outcome: Outcome) => Child} */
export const changes = ({ summaries }) =>
  summaries &&
  having(
    make(
      "details",
      "",
      make("summary", "", "What changes"),
      having(make("pre", "", forTheSite(summaries.join("\n\n"))), { tabindex: 0 }),
    ),
    { id: "changes" },
  );

/** @type {(plan: Plan) => HTMLElement} */
export function commandSection(plan) {
  // A line breaks between flags, and not inside one.
  const words = commandOf(plan).split(/(\s)/);
  const command = having(
    make(
      "pre",
      "",
      words.map((word) => (/^-/.test(word) ? make("span", "", word) : word)),
    ),
    { id: "command" },
  );
  const copyText = async () => {
    getSelection().selectAllChildren(command);
    // Only a page that came over HTTPS may write to the clipboard. On another, the selection is ready for the keys.
    const isCopied = await navigator.clipboard?.writeText(command.textContent).then(
      () => true,
      () => false,
    );
    copy.textContent = isCopied ? "Copied" : "Selected";
  };
  const copy = button("copy", copyText, "Copy");
  return titled("The same as a command", command, copy);
}
