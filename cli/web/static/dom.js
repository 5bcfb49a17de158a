// Building elements. Text is only ever added as text, never parsed as HTML.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

const lastMarkup = new WeakMap(); // What `redraw` last put in each element.

export const byId = (id) => document.getElementById(id);

/**
 * Returns a new HTML element.
 *
 * An attribute such as `onclick` adds a listener, and one such as `--share` sets a CSS variable.
 * A child that is false, null or undefined is left out, so `condition && child` is optional.
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** Returns a new SVG element. It takes what `html` takes. */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS(SVG_NAMESPACE, tag), attributes, children);
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

/** Returns the value of a `class` attribute: the names of those flags that are set. */
export function classes(flags) {
  const names = Object.keys(flags).filter((name) => flags[name]);
  return names.join(" ");
}

/** Returns a bar that is filled to `share`, from 0 to 1. */
export const bar = (kind, share) => html("i", { class: `bar ${kind}`, "--share": share });

export function percent(share) {
  const decimals = share > 0 && share < 0.1 ? 1 : 0;
  return `${(100 * share).toFixed(decimals)}%`;
}

/**
 * Gives a picker its `options`, as pairs of a value and a text, and chooses `chosen`.
 *
 * Whatever is right already is left alone, so that an open list stays open.
 */
export function fillSelect(select, options, chosen) {
  const signature = JSON.stringify(options);
  if (select.dataset.options !== signature) {
    select.dataset.options = signature;
    select.replaceChildren(...options.map(([value, text]) => html("option", { value }, text)));
  }
  if (select.value !== String(chosen)) select.value = chosen;
}

/**
 * Replaces an element's children if they differ, and returns whether it did.
 *
 * To replace a button between its press and its release would lose the click. The focus stays on
 * the child with the same `data-key`.
 */
export function redraw(parent, children) {
  const markup = children.map((child) => child.outerHTML).join("");
  if (lastMarkup.get(parent) === markup) return false;
  lastMarkup.set(parent, markup);

  const focusedKey = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...children);
  if (focusedKey)
    parent.querySelector(`[data-key="${focusedKey}"]`)?.focus({ preventScroll: true });
  return true;
}

// The symbol on each piece, as an SVG path around the origin.
const SHAPES = {
  triangle: "M0 -10L9.5 6.5H-9.5Z",
  square: "M-7 -7H7V7H-7Z",
  disc: "M-8 0A8 8 0 1 0 8 0A8 8 0 1 0 -8 0",
  diamond: "M0 -10.5L8.5 0L0 10.5L-8.5 0Z",
  cross: "M-7 -7L7 7M-7 7L7 -7",
  ring: "M-9 0A9 9 0 1 0 9 0A9 9 0 1 0 -9 0",
};
const OUTLINED_SHAPES = ["cross", "ring"];

/** Returns an ink that can be read on a colour of the form #rrggbb. */
function inkOn(colour) {
  const red = parseInt(colour.slice(1, 3), 16);
  const green = parseInt(colour.slice(3, 5), 16);
  const isLight = red + green > 380;
  return isLight ? "#6b4c05" : "#fff";
}

/** Returns the picture of a piece. A ghost shows where a piece would go. */
export function drawPiece({ colour, shape }, { faceDown = false, ghost = false } = {}) {
  const ink = faceDown ? colour : inkOn(colour);
  const paint = OUTLINED_SHAPES.includes(shape)
    ? { fill: "none", stroke: ink, "stroke-width": 3.2, "stroke-linecap": "round" }
    : { fill: ink };
  return svg(
    "svg",
    { class: classes({ piece: true, ghost }), viewBox: "-20 -20 40 40", "aria-hidden": true },
    svg("circle", { r: 20, fill: faceDown ? "#2b2f38" : colour }),
    svg("path", { d: SHAPES[shape], transform: `scale(${faceDown ? 0.55 : 1})`, ...paint }),
  );
}
