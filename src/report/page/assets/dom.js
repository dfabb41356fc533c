// The one way in which elements are made. A string becomes a text node, and never markup.

/** @type {<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, classes?: string, ...children: Child[]) => HTMLElementTagNameMap[Tag]} */
export function make(tag, classes, ...children) {
  const element = document.createElement(tag);
  if (classes) element.className = classes;
  fill(element, children);
  return element;
}

/** @type {(element: Element, ...children: Child[]) => void} */
export function fill(element, ...children) {
  element.replaceChildren();
  /** @type {(child: Child) => void} */
  const add = (child) => (Array.isArray(child) ? child.forEach(add) : child && element.append(child));
  add(children);
}

/** @type {<T extends Element>(element: T, attributes: Record<string, string | number | boolean>) => T} */
export function having(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/** @type {(classes: string, action: () => void, ...children: Child[]) => HTMLButtonElement} */
export function button(classes, action, ...children) {
  const element = make("button", classes, children);
  element.addEventListener("click", () => action());
  return element;
}

/** A button whose sign needs a name.
 * @type {(classes: string, name: string, action: () => void, sign: Child) => HTMLButtonElement} */
export const namedButton = (classes, name, action, sign) =>
  having(button(classes, action, sign), { "aria-label": name, title: name });

/** @type {(number: number, noun: string) => string} */
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** A list that shows its first items, and more on request.
 * @type {<T>(items: T[], render: (item: T) => Child, step?: number) => HTMLElement} */
export function longList(items, render, step = 12) {
  const list = make("ul");
  /** @type {(start: number, end: number) => void} */
  const extend = (start, end) => {
    for (const item of items.slice(start, end)) list.append(make("li", "", render(item)));
    if (end >= items.length) return;
    const showMore = () => {
      list.lastChild.remove();
      extend(end, end * 10);
      having(/** @type {HTMLElement} */ (list.children[end]), { tabindex: -1 }).focus();
    };
    list.append(make("li", "", button("link", showMore, `${(items.length - end).toLocaleString("en")} more…`)));
  };
  extend(0, step);
  return list;
}

/** @type {(title: string, ...children: Child[]) => HTMLElement} */
export const titled = (title, ...children) => make("section", "", make("h3", "", title), children);

/** A heading and a list, or nothing if there are no items.
 * @type {<T>(title: string, items: T[], render: (item: T) => Child) => Child} */
export const section = (title, items, render) => items.length > 0 && titled(title, longList(items, render));

/** Terms with their texts. Those without a text are left out.
 * @type {(rows: [Child, Child][]) => HTMLElement} */
export const pairs = (rows) =>
  make(
    "dl",
    "",
    rows.filter(([, text]) => text).map(([term, text]) => [make("dt", "", term), make("dd", "", text)]),
  );
