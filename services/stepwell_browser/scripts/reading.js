// Walks what a frame shows, into a list of elements in which each is followed by those within it.

const MOST = 80000;
const LONGEST_LABEL = 200;
const LONGEST_ROW = 600;
const SHAPES = words("circle ellipse rect polygon polyline line path image use");

const ids = new WeakMap();
/** Fields that have been seen as passwords, or were given a secret. A button that reveals one changes nothing. */
const secrets = new WeakSet();
let counted = 0;
/** By key, as of the last reading: the element, and for a run of text its first and last nodes. */
let known = new Map();

function idOf(element) {
  if (!ids.has(element)) ids.set(element, String((counted += 1)));
  return ids.get(element);
}

function focusedElement() {
  let element = document.activeElement;
  while (element?.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
  return element;
}

function rangeOf({ first, last }) {
  const range = new Range();
  range.selectNodeContents(first);
  if (first.getRootNode() === last.getRootNode()) range.setEnd(last, last.length);
  return range;
}

class Reading {
  list = [];
  run = null;
  runs = new Map();
  focused = focusedElement();

  add(element, depth, role, more = {}) {
    const { x, y, width, height } = more.rect ?? element.getBoundingClientRect();
    const entry = { key: idOf(element), depth, role, name: "", states: [], box: [x, y, width, height], ...more };
    known.set(entry.key, { element, ...more.range });
    this.list.push(entry);
    return entry;
  }

  /** Text goes on across inline elements, until something with a line of its own comes. */
  text(node, depth, holder) {
    if (!this.run && !node.data.trim()) return;
    if (!this.run) {
      const number = (this.runs.get(holder) ?? 0) + 1;
      this.runs.set(holder, number);
      this.run = { depth, text: "", first: node, key: `${idOf(holder)}.${number}`, at: this.list.length, spans: [] };
    }
    this.run.text += node.data;
    if (node.data.trim()) this.run.last = node;
  }

  flush() {
    const { run } = this;
    this.run = null;
    if (!run) return;
    const range = { first: run.first, last: run.last };
    const rect = rangeOf(range).getBoundingClientRect();
    if (!rect.width || !rect.height) return;
    const name = tidy(run.text);
    this.add(parentOf(run.first), run.depth, "text", { key: run.key, name, rect, range });
    for (const [element, text] of run.spans) {
      if (text !== name) this.add(element, run.depth + 1, "text", { name: text, quiet: true });
    }
  }

  children(element, depth, holder, style) {
    const isShut = tagOf(element) === "details" && !element.open;
    for (const node of inner(element)) {
      if (isShut && node.localName !== "summary") continue;
      if (node.nodeType === Node.ELEMENT_NODE) this.element(node, depth, holder, style);
      else if (node.nodeType === Node.TEXT_NODE && style.visibility === "visible") this.text(node, depth, holder);
    }
  }

  element(element, depth, holder, above) {
    const tag = tagOf(element);
    if (UNSEEN.has(tag) || this.list.length > MOST || depth > 200) return;
    if (tag === "input" || tag === "textarea" || tag === "select") return this.field(element, tag, depth);
    const style = getComputedStyle(element);
    if (style.display === "none" || style.contentVisibility === "hidden" || attribute(element, "inert") !== null) return;
    if (tag === "br") return this.run && (this.run.text += " ");
    const isInline = style.display === "inline" || style.display === "contents";
    if (!isInline && style.overflow !== "visible" && tag !== "body" && !(element.clientWidth && element.clientHeight)) {
      if (style.overflow === "hidden" || style.overflow === "clip") return;
    }
    const visible = style.visibility === "visible";
    const role = visible ? roleOf(element, tag) : "";
    const acts = visible && (CONTROLS.has(role) || takesClicks(element, tag, style, above));
    const scrolls = visible && !isInline && /auto|scroll/.test(style.overflow) && tag !== "body" && scrolled(element);
    if (role || acts || scrolls) return this.named(element, tag, role || (acts ? "clickable" : "region"), depth, style, acts);
    if (visible && this.picture(element, tag, depth, style)) return;
    if (!isInline || tag === "text") this.flush();
    const before = this.run?.text.length ?? 0;
    const { run } = this;
    this.children(element, depth, isInline ? holder : element, style);
    if (!isInline || tag === "text") this.flush();
    else if (this.run && (!run || run === this.run)) {
      const text = tidy(this.run.text.slice(before));
      if (text && text.length <= LONGEST_LABEL && this.run.spans.at(-1)?.[1] !== text) this.run.spans.push([element, text]);
    }
  }

  /** One with nothing in it, which is an icon or a patch of colour. */
  picture(element, tag, depth, style) {
    if (childrenOf(element).length && !SHAPES.has(tag)) return false;
    const rect = element.getBoundingClientRect();
    if (rect.width < 3 || rect.height < 3 || element.shadowRoot) return false;
    const isIcon = /url\(/.test(style.backgroundImage + style.content + style.maskImage);
    const colour = SHAPES.has(tag) ? style.fill : style.backgroundColor;
    if (!isIcon && !SHAPES.has(tag) && colour === "rgba(0, 0, 0, 0)") return false;
    this.flush();
    const name = givenName(element, tag) || tidy(attribute(element, "title")) || hint(element, style);
    const role = isIcon ? "img" : SHAPES.has(tag) ? tag : "box";
    this.add(element, depth, role, { name, rect, quiet: !isIcon, detail: isIcon ? "" : colour });
    return true;
  }

  named(element, tag, role, depth, style, acts) {
    this.flush();
    const at = this.list.length;
    const entry = this.add(element, depth, role, { acts, states: statesOf(element, tag, role) });
    if (element === this.focused && role !== "frame") entry.states.push("focused");
    if (role !== "frame" && role !== "video") this.children(element, depth + 1, element, style);
    this.flush();
    const within = this.list.slice(at + 1);
    entry.name = givenName(element, tag);
    describe(entry, element, tag, style, within);
    if (role === "cell" && within.length === 1 && within[0].role === "text") known.delete(this.list.pop().key);
    const isEmpty = !within.length && !entry.name && !entry.value && !acts && !["cell", "frame", "canvas"].includes(role);
    if (isEmpty || (!within.length && role !== "cell" && !(entry.box[2] && entry.box[3]))) {
      known.delete(entry.key);
      this.list.length = at;
    }
  }

  field(element, tag, depth) {
    if (element.type === "password" || /password/.test(attribute(element, "autocomplete"))) secrets.add(element);
    const role = roleOf(element, tag);
    const rect = surfaceOf(element).getBoundingClientRect();
    const isShown = rect.width && rect.height && surfaceOf(element).checkVisibility({ visibilityProperty: true });
    // A file field is usually hidden behind a button.
    if (element.type === "hidden" || !(isShown || (role === "file" && parentOf(element)?.checkVisibility()))) return;
    this.flush();
    const entry = this.add(element, depth, role, { acts: true, rect, states: statesOf(element, tag, role) });
    const isTick = role === "checkbox" || role === "radio" || role === "switch";
    const face = role === "button" ? element.value || { submit: "Submit", reset: "Reset" }[element.type] : "";
    entry.name =
      givenName(element, tag) ||
      tidy(face || attribute(element, "placeholder") || attribute(element, "title")) ||
      (isShown && neighbour(element, isTick)) ||
      hint(element, getComputedStyle(element));
    if (element === this.focused) entry.states.push("focused");
    if (face && tidy(face) !== entry.name) entry.note = tidy(face);
    if (tag === "select") return this.options(element, entry);
    if (secrets.has(element)) entry.states.push("password", element.value ? "filled" : "empty");
    else if (role === "file") entry.value = [...element.files].map((each) => each.name).join(", ");
    else if (!isTick && role !== "button") entry.value = element.value;
    entry.secret = secrets.has(element) && element.type !== "password";
    if (role === "slider") entry.note = `${element.min || 0} to ${element.max || 100}`;
    if (/^(date|time|month|week|color|datetime-local)$/.test(element.type)) entry.note = element.type;
  }

  options(select, entry) {
    const options = [...select.options].filter((each) => !each.hidden);
    const names = options.map((each) => tidy(each.label));
    entry.value = [...select.selectedOptions].map((each) => tidy(each.label)).join(", ");
    entry.note = `options: ${names.slice(0, 12).join(" | ")}${names.length > 12 ? ` | ... ${names.length} in all` : ""}`;
    options.forEach((option, at) => {
      const states = [...(option.selected ? ["selected"] : []), ...(option.disabled ? ["disabled"] : [])];
      this.add(option, entry.depth + 1, "option", { name: names[at], value: null, states, quiet: true });
    });
  }
}

/** A tick box is often drawn by its label, and is itself hidden. */
function surfaceOf(element) {
  if (element.type !== "checkbox" && element.type !== "radio") return element;
  const { width, height } = element.getBoundingClientRect();
  return width > 2 && height > 2 && element.checkVisibility() ? element : (element.labels?.[0] ?? element);
}

function takesClicks(element, tag, style, above) {
  if (tag === "body" || tag === "html" || (tag === "label" && element.control)) return false;
  if (/pointer|grab|move|resize/.test(style.cursor) && style.cursor !== above.cursor) return true;
  return Boolean(element.onclick) || attribute(element, "draggable") === "true" || attribute(element, "tabindex") === "0";
}

function scrolled(element) {
  const ways = [
    element.scrollTop > 1 && "up",
    element.scrollHeight - element.clientHeight - element.scrollTop > 2 && "down",
    element.scrollLeft > 1 && "left",
    element.scrollWidth - element.clientWidth - element.scrollLeft > 2 && "right",
  ].filter(Boolean);
  return ways.length ? `scrolls ${ways.join(", ")}` : "";
}

/** The words of the elements in a list, each said once. */
function spoken(within) {
  const parts = [];
  let under = Infinity;
  for (const each of within) {
    if (each.depth > under) continue;
    const says = each.name && !each.hinted && each.value === undefined && !/^(checkbox|radio|box|option)$/.test(each.role);
    under = says || each.value !== undefined ? each.depth : Infinity;
    if (says && !SHAPES.has(each.role)) parts.push(each.name);
  }
  return parts.join(" ");
}

/** Gives an element the words within it, where one line can then stand for them all. */
function describe(entry, element, tag, style, within) {
  const { role } = entry;
  const hush = (all) => all.forEach((each) => (each.quiet ||= !each.acts && each.role !== "frame"));
  if (role === "textbox" || role === "searchbox") {
    entry.value = secrets.has(element) ? "" : (element.innerText ?? "").replace(/\n$/, "");
    entry.name ||= tidy(attribute(element, "aria-placeholder") || attribute(element, "data-placeholder"));
    hush(within);
  } else if (role === "cell") {
    const [across, down] = ["col", "row"].map((way) => element[`${way}Span`] || +attribute(element, `aria-${way}span`) || 1);
    Object.assign(entry, { name: spoken(within) || entry.name, quiet: !entry.acts && !entry.states.length });
    if (across * down > 1) entry.note = `spans ${across}x${down}`;
    entry.heads = tag === "th" || attribute(element, "role") === "columnheader";
  } else if (role === "row") {
    const cells = within.filter((each) => each.role === "cell");
    const text = cells.map((each) => each.name).join(" | ");
    const isHeader = cells.some((each) => each.heads) && cells.every((each) => each.heads || !each.name);
    if (isHeader || element.closest("thead")) entry.states.push("header");
    // A table that only lays a page out is read as that page.
    if (text.length > LONGEST_ROW || within.some((each) => each.role === "table")) entry.quiet = true;
    else {
      entry.name = text;
      hush(within.filter((each) => each.role !== "cell"));
    }
  } else if (role === "heading" || (entry.acts && !HOLDERS.has(role)) || (entry.acts && role === "listitem")) {
    const text = spoken(within);
    if (text.length <= LONGEST_LABEL) {
      if (entry.name && text && !entry.name.includes(text)) entry.note = text;
      entry.name ||= text;
      hush(within);
    }
  } else if (role === "listitem") entry.quiet = true;
  entry.name ||= role === "cell" || role === "row" ? "" : tidy(attribute(element, "title"));
  if (!entry.name && (entry.acts || role === "img") && role !== "cell" && !spoken(within)) {
    if (attribute(element, "alt") !== "" || entry.acts) Object.assign(entry, { name: hint(element, style), hinted: true });
  }
  const now = attribute(element, "aria-valuetext") ?? attribute(element, "aria-valuenow");
  if (now !== null || tag === "progress" || tag === "meter") entry.value = String(now ?? element.value);
  if (role === "graphic") {
    const shapes = within.filter((each) => each.detail).length;
    if (entry.box[2] > 48 && shapes) entry.note = `${shapes} shapes, shown with detail`;
    else if (!entry.acts) entry.quiet = !entry.name;
  }
  if (role === "link") entry.detail = typeof element.href === "string" ? element.href.slice(0, 2000) : "";
  else if (entry.acts && style.backgroundColor !== "rgba(0, 0, 0, 0)" && role === "clickable") entry.detail = style.backgroundColor;
  if (/auto|scroll/.test(style.overflow) && role !== "cell") entry.note = scrolled(element) || entry.note;
  if (role === "frame") {
    const [left, top] = [element.clientLeft + parseFloat(style.paddingLeft), element.clientTop + parseFloat(style.paddingTop)];
    entry.box = [entry.box[0] + left, entry.box[1] + top, element.clientWidth, element.clientHeight];
  }
}

/** Without the text that only says again what a field beside it is called. */
function withoutEchoes(list) {
  list.forEach((each, at) => {
    if (each.role !== "text" || each.quiet) return;
    const near = [list[at - 1], list[at + 1], list[at + 2]];
    each.quiet = near.some((other) => other?.acts && other.name === each.name && !/button|link|clickable/.test(other.role));
  });
  return list;
}

/** A page usually has its open dialogs last, where a first look would not reach them. */
function dialogsFirst(list) {
  const [dialogs, rest] = [[], []];
  let depth = Infinity;
  for (const each of list) {
    if (each.depth <= depth) depth = each.role === "dialog" ? each.depth : Infinity;
    if (depth === Infinity) rest.push(each);
    else dialogs.push({ ...each, depth: each.depth - depth });
  }
  return [...dialogs, ...rest];
}

function read() {
  known = new Map();
  const reading = new Reading();
  const root = document.body ?? document.documentElement;
  if (root) reading.element(root, 0, root, getComputedStyle(root));
  reading.flush();
  const rows = dialogsFirst(withoutEchoes(reading.list)).map((it) => [
    it.key, it.depth, it.role, it.name.toWellFormed(), it.value?.toWellFormed() ?? null, it.states,
    it.box.map((each) => Math.round(each * 10) / 10), !!it.acts, !!it.quiet, (it.note ?? "").toWellFormed(),
    (it.detail ?? "").toWellFormed(), !!it.secret,
  ]);
  // Some old libraries give arrays a `toJSON` that spoils them.
  const { toJSON } = Array.prototype;
  delete Array.prototype.toJSON;
  try {
    return JSON.stringify([document.title.toWellFormed(), rows, reading.list.length > MOST]);
  } finally {
    if (toJSON) Array.prototype.toJSON = toJSON;
  }
}
