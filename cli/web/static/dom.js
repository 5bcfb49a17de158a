// Building elements. Text is only ever added as text, never parsed as HTML.

const drawn = new WeakMap();

export const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const classes = (flags) => Object.keys(flags).filter((name) => flags[name]).join(" ");

const option = (value, text = value) => html("option", { value }, text);

export const bar = (kind, share) => html("i", { class: `bar ${kind}`, "--share": share });

export const percent = (share) => `${(100 * share).toFixed(share > 0 && share < 0.1 ? 1 : 0)}%`;

/** Leaves a picker alone unless it is wrong, so that its list stays open. `options` are pairs. */
export function fillSelect(select, options, value) {
  if (select.dataset.options !== JSON.stringify(options)) {
    select.dataset.options = JSON.stringify(options);
    select.replaceChildren(...options.map((each) => option(...each)));
  }
  if (select.value !== String(value)) select.value = value;
}

/**
 * Replaces an element's children if they differ, and keeps the focus on the one with the same
 * `data-key`. To replace a button between its press and its release would lose the click.
 */
export function redraw(parent, children) {
  const markup = children.map((child) => child.outerHTML).join("");
  if (drawn.get(parent) === markup) return false;
  drawn.set(parent, markup);
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...children);
  if (key) parent.querySelector(`[data-key="${key}"]`)?.focus({ preventScroll: true });
  return true;
}

const SHAPES = {
  triangle: "M0 -10L9.5 6.5H-9.5Z",
  square: "M-7 -7H7V7H-7Z",
  disc: "M-8 0A8 8 0 1 0 8 0A8 8 0 1 0 -8 0",
  diamond: "M0 -10.5L8.5 0L0 10.5L-8.5 0Z",
  cross: "M-7 -7L7 7M-7 7L7 -7",
  ring: "M-9 0A9 9 0 1 0 9 0A9 9 0 1 0 -9 0",
};

function inkOn(colour) {
  const [red, green] = [1, 3].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return red + green > 380 ? "#6b4c05" : "#fff";
}

export function drawPiece({ colour, shape }, { faceDown = false, ghost = false } = {}) {
  const ink = faceDown ? colour : inkOn(colour);
  const paint = ["cross", "ring"].includes(shape)
    ? { fill: "none", stroke: ink, "stroke-width": 3.2, "stroke-linecap": "round" }
    : { fill: ink };
  return svg(
    "svg",
    { class: classes({ piece: true, ghost }), viewBox: "-20 -20 40 40", "aria-hidden": true },
    svg("circle", { r: 20, fill: faceDown ? "#2b2f38" : colour }),
    svg("path", { d: SHAPES[shape], transform: `scale(${faceDown ? 0.55 : 1})`, ...paint }),
  );
}
