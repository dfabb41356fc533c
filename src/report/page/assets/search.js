// The search field: finds nodes by name or operator, and tensors by name, in every graph.

const [searchField, results] = ["search", "results"].map(byId);
const MOST_RESULTS = 50;
const found = { matches: [], active: 0 };

/** Whatever has all the words, in any case. Exact names and operators come first, and nodes before tensors. */
function find(query) {
  const words = query.split(/\s+/);
  const [exact, partial] = [[], []];
  const consider = (target, kind, name) => {
    const texts = [kind.toLowerCase(), name.toLowerCase()];
    if (texts.includes(query)) exact.push({ target, kind, name });
    else if (words.every((word) => texts.some((text) => text.includes(word)))) partial.push({ target, kind, name });
  };
  data.nodes.forEach(({ op, name }, node) => consider({ node }, op, name));
  data.values.forEach(({ origin = "", name }, value) => consider({ value }, origin, name));
  return exact.concat(partial);
}

function showResults(isOpen) {
  results.hidden = !isOpen;
  searchField.ariaExpanded = String(isOpen);
  searchField.removeAttribute("aria-activedescendant");
  if (!isOpen) return;
  const { matches, active } = found;
  const start = active - (active % MOST_RESULTS);
  const options = matches.slice(start, start + MOST_RESULTS).map(({ kind, name }, offset) => {
    const option = make("li", "", make("b", "", kind || "tensor"), make("span", "", name));
    const at = start + offset;
    Object.assign(option, { id: `match-${at}`, role: "option", ariaSelected: String(at === active) });
    option.addEventListener("click", () => choose(at));
    return option;
  });
  const total = matches.length === 0 ? "Nothing matches" : `${active + 1} of ${matches.length.toLocaleString("en")}`;
  results.replaceChildren(make("li", "muted", total), ...options);
  if (matches.length === 0) return;
  searchField.setAttribute("aria-activedescendant", `match-${active}`);
  options[active - start].scrollIntoView({ block: "nearest" });
}

function choose(at) {
  found.active = at;
  select(found.matches[at].target);
  viewport.focus();
}

function listenToSearch() {
  const query = () => searchField.value.trim().toLowerCase();
  searchField.addEventListener("input", () => {
    Object.assign(found, { matches: query() ? find(query()) : [], active: 0 });
    showResults(query() !== "");
  });
  searchField.addEventListener("focus", () => showResults(query() !== ""));
  searchField.addEventListener("blur", () => showResults(false));
  // A press in the list must not take the focus, or the list would close before the click.
  results.addEventListener("mousedown", (event) => event.preventDefault());
  searchField.addEventListener("keydown", (event) => {
    const { length } = found.matches;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") viewport.focus();
    else if (event.key === "Enter" && length > 0) choose(found.active);
    else if (step && length > 0) {
      found.active = (found.active + step + length) % length;
      showResults(true);
    } else return;
    event.preventDefault();
  });
}
