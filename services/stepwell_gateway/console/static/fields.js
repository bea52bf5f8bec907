// A form's fields as a JSON body. A dot in a name nests, and `data-as` says what a field's text stands for.

import { Problem, Raw } from "./http.js";

function raw(field, what) {
  try {
    return new Raw(field.value.trim());
  } catch {
    field.focus();
    const label = field.labels?.[0]?.firstChild.textContent.trim() || field.name;
    throw new Problem(`${label} is not ${what}. Correct it.`, "bad_input");
  }
}

const pieces = (text, between) => text.split(between).map((each) => each.trim()).filter(Boolean);

const READERS = {
  json: (field) => raw(field, "valid JSON"),
  number: (field) => (field.type === "number" && field.value.match(/^-?(0\d|\.)/) ? field.valueAsNumber : raw(field, "a number")),
  list: (field) => pieces(field.value, /[,\n]/),
  lines: (field) => pieces(field.value, "\n"),
};

export function isDirty(field) {
  if (field.type === "checkbox" || field.type === "radio") return field.checked !== field.defaultChecked;
  if (field.options) return field.selectedIndex !== Math.max([...field.options].findIndex((each) => each.defaultSelected), 0);
  return field.value !== field.defaultValue;
}

function read(field) {
  const { as, original } = field.dataset;
  // A browser may alter the line ends of text that nobody has touched.
  if (original && !isDirty(field)) return new Raw(original);
  if (field.type === "checkbox") return as === "flag" ? field.checked || null : field.checked;
  if (as === "text") return field.value;
  if (!field.value.trim() && !original) return null;
  return READERS[as] ? READERS[as](field) : field.type === "textarea" ? field.value : field.value.trim();
}

// With `data-patch`, it holds only what was changed, and a blank is a null.
export function bodyOf(form, submitter) {
  const body = Object.create(null);
  const isPatch = "patch" in form.dataset;
  for (const field of form.elements) {
    const isButton = field.type === "submit" || field.type === "button";
    if (!field.name || field.matches(":disabled, [type=file], [data-in]") || (isButton && field !== submitter)) continue;
    if (field.type === "radio" && !field.checked) continue;
    if (isPatch && !(isDirty(field) || field.matches("[type=hidden], [data-always]"))) continue;
    const path = field.dataset.path ? JSON.parse(field.dataset.path) : field.name.split(".");
    const last = path.pop();
    const holder = () => path.reduce((within, key) => (within[key] ??= Object.create(null)), body);
    if (field.dataset.as === "each") {
      const chosen = field.value && (field.type !== "checkbox" || field.checked) ? [new Raw(field.value)] : [];
      (holder()[last] ??= []).push(...chosen);
    } else {
      const value = read(field);
      if (value !== null || isPatch) holder()[last] = value;
    }
  }
  return body;
}

// Each `{name}` in it is filled from `values`.
export function address(template, values) {
  return template.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(values(name)));
}
