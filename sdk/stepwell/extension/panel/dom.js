// Builds the panel's elements. A string only ever becomes text.

// Controls, and the invisible marks that reorder or hide text.
const UNSAFE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e007f}]/gu;
const PATHS = {
  good: "M5 12.5l4.5 4.5L19 7",
  warn: "M12 4l9 16H3zM12 10v4.5M12 17.3v.2",
  bad: "M6 6l12 12M18 6L6 18",
  note: "M12 4a8 8 0 100 16 8 8 0 000-16zM12 11.5V16M12 8.3v.2",
};

export const byId = (id) => document.getElementById(id);

export function visible(text) {
  return text.replaceAll("\r\n", "\n").replace(UNSAFE, (it) => `\\u{${it.codePointAt(0).toString(16)}}`);
}

/** As in `make("p.soft", "Text")`. An object among the parts sets properties. */
export function make(name, ...parts) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  for (const part of parts.flat().filter(Boolean)) {
    if (typeof part === "string") element.append(visible(part));
    else if (part instanceof Node) element.append(part);
    else Object.assign(element, part);
  }
  return element;
}

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  Object.entries({ class: "icon", viewBox: "0 0 24 24", "aria-hidden": true }).forEach((each) => svg.setAttribute(...each));
  path.setAttribute("d", PATHS[name]);
  svg.append(path);
  return svg;
}

export const asText = (value) => (typeof value === "string" && value.trim() ? value : JSON.stringify(value, null, 2));
export const short = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
export const sentence = (text) => text.replace(/^./, (it) => it.toUpperCase()).replace(/[^.!?]$/, "$&.");

/** Runs `work` once at a time, and shows what it fails with in `fault`. */
export async function attempt(holder, fault, work) {
  if (holder.ariaBusy) return;
  [holder.ariaBusy, fault.textContent] = ["true", ""];
  try {
    await work();
  } catch (error) {
    fault.textContent = visible(error.message);
  } finally {
    holder.ariaBusy = null;
  }
}
