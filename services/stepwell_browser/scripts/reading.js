// Walks what a frame shows, into a list of entries in which each is followed by those within it.

const MOST = 80000;
const DEEPEST = 200;

const ids = new WeakMap();
/** Fields that have been seen as passwords, or were given a secret. A button that reveals one changes nothing. */
const secrets = new WeakSet();
const hoverRules = new WeakMap();
// One for all, since a document updates each of its ranges at every change.
const range = new Range();
let counted = 0;
/** By key, as of the last reading. The entry of a run of text has its first and last nodes. */
let known = new Map();
let shadowRoots = [];
let [edition, lastSaid] = [0, ""];

function idOf(element) {
  let id = ids.get(element);
  if (!id) ids.set(element, (id = String((counted += 1))));
  return id;
}

function focusedElement() {
  let element = document.activeElement;
  while (element?.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
  return element;
}

function rangeOf({ first, last }) {
  range.selectNodeContents(first);
  if (first !== last && first.getRootNode() === last.getRootNode()) range.setEnd(last, last.length);
  return range;
}

function attempt(work) {
  try {
    return work();
  } catch {
    return [];
  }
}

/** The elements that show a hand only under the pointer. Another site's style sheet cannot be read. */
function handedOnHover() {
  const selectors = [...document.styleSheets].flatMap((sheet) => {
    const rules = attempt(() => sheet.cssRules);
    if (hoverRules.get(sheet)?.count !== rules.length) {
      const found = [...rules].filter((it) => it.selectorText?.includes(":hover") && it.style.cursor === "pointer");
      hoverRules.set(sheet, { count: rules.length, found: found.map((it) => it.selectorText) });
    }
    return hoverRules.get(sheet).found;
  });
  const matching = (selector) => attempt(() => [...document.querySelectorAll(selector.replaceAll(":hover", ""))]);
  return new Set(selectors.flatMap(matching));
}

/** A tick box is often drawn by its label, and is itself hidden. */
function surfaceOf(element) {
  if (element.type !== "checkbox" && element.type !== "radio") return element;
  const { width, height } = element.getBoundingClientRect();
  return width > 2 && height > 2 && element.checkVisibility() ? element : (element.labels?.[0] ?? element);
}

function takesClicks(element, tag, cursor, above) {
  if (tag === "body" || tag === "html" || (tag === "label" && element.control)) return false;
  if (cursor !== above && /pointer|grab|move|resize/.test(cursor)) return true;
  // React listens at its root for everything.
  if (element.onclick) return !Object.keys(element).some((each) => each.startsWith("__reactContainer"));
  return attribute(element, "draggable") === "true" || attribute(element, "tabindex") === "0";
}

/** One that is kept from both the eye and a screen reader. */
const isDecoy = (element, style) => style.opacity === "0" && Boolean(element.closest("[aria-hidden=true]"));

function isHidden(element, tag, style, display, overflow) {
  if (display === "none" || attribute(element, "inert") !== null) return true;
  if (display === "table-cell" || display === "table-row") return false;
  const clips = (overflow === "hidden" || overflow === "clip") && display !== "inline" && display !== "contents";
  if (clips && tag !== "body" && !(element.clientWidth && element.clientHeight)) return true;
  return style.contentVisibility === "hidden" || isDecoy(element, style);
}

function fieldName(element, tag, role, isShown) {
  const face = role === "button" ? element.value || { submit: "Submit", reset: "Reset" }[element.type] : "";
  const name =
    givenName(element, tag) ||
    tidy(face || attribute(element, "placeholder") || attribute(element, "title")) ||
    (isShown && (neighbour(element, TICKS.has(role)) || caption(element))) ||
    (role === "radio" && attribute(element, "value")) ||
    hint(element, getComputedStyle(element));
  return { name, note: tidy(face) === name ? "" : tidy(face) };
}

class Reading {
  list = [];
  /** The text that is being gathered. */
  run = null;
  runs = new Map();
  focused = focusedElement();
  handed = handedOnHover();
  roots = [];

  add(element, depth, role, rect = element.getBoundingClientRect(), key = idOf(element)) {
    const entry = {
      element, key, depth, role, name: "", value: undefined, states: [], box: [rect.x, rect.y, rect.width, rect.height],
      acts: false, quiet: false, note: "", detail: "", secret: false, hinted: false, wraps: false,
    };
    this.list.push(entry);
    return entry;
  }

  /** Text goes on across inline elements, until something with a line of its own comes. */
  text(node, depth, holder) {
    const { data } = node;
    const isBlank = !data.trim();
    if (isBlank && !this.run) return;
    if (!this.run) {
      const number = (this.runs.get(holder) ?? 0) + 1;
      this.runs.set(holder, number);
      this.run = { depth, text: "", first: node, last: node, key: `${idOf(holder)}.${number}`, spans: [] };
    }
    this.run.text += data;
    if (!isBlank) this.run.last = node;
  }

  flush() {
    const { run } = this;
    this.run = null;
    const name = tidy(run?.text);
    const rect = name && rangeOf(run).getBoundingClientRect();
    if (!rect?.width || !rect.height) return;
    // An icon's words may be pushed off the page, and then stand for the icon.
    const isPushed = rect.right + scrollX < 0;
    const entry = this.add(parentOf(run.first), run.depth, "text", isPushed ? undefined : rect, run.key);
    Object.assign(entry, { name }, isPushed ? {} : { first: run.first, last: run.last });
    if (entry.element instanceof SVGElement) entry.detail = getComputedStyle(entry.element).fill;
    for (const [element, text] of run.spans) {
      if (text !== name) Object.assign(this.add(element, run.depth + 1, "text"), { name: text, quiet: true });
    }
  }

  children(element, tag, depth, holder, cursor, isVisible) {
    const isShut = tag === "details" && !element.open;
    if (element.shadowRoot) this.roots.push(element.shadowRoot);
    for (const node of inner(element, tag)) {
      if (isShut && node.localName !== "summary") continue;
      const type = node.nodeType;
      if (type === Node.ELEMENT_NODE) this.element(node, depth, holder, cursor);
      else if (type === Node.TEXT_NODE && isVisible) this.text(node, depth, holder);
    }
  }

  /** `above` is its parent's cursor. */
  element(element, depth, holder, above) {
    const tag = tagOf(element);
    if (UNSEEN.has(tag) || this.list.length > MOST || depth > DEEPEST) return;
    if (NATIVE_FIELDS.has(tag)) return this.field(element, tag, depth);
    const style = getComputedStyle(element);
    const { display, overflow, cursor } = style;
    if (isHidden(element, tag, style, display, overflow)) return;
    if (tag === "br") return this.run && (this.run.text += " ");
    const isInline = (display === "inline" && tag !== "text") || display === "contents";
    const isVisible = style.visibility === "visible";
    if (isVisible) {
      const role = roleOf(element, tag);
      const isHanded = this.handed.has(element) && tag !== "label";
      const acts = CONTROLS.has(role) || isHanded || takesClicks(element, tag, cursor, above);
      if (role || acts) return this.named(element, tag, role || "clickable", depth, style, cursor, acts);
      if (!isInline && tag !== "body" && /auto|scroll/.test(overflow) && scrolled(element)) {
        return this.named(element, tag, "region", depth, style, cursor, false);
      }
      if (this.picture(element, tag, depth, style)) return;
    }
    if (!isInline) this.flush();
    const [run, before] = [this.run, this.run?.text.length ?? 0];
    this.children(element, tag, depth, isInline ? holder : element, cursor, isVisible);
    if (!isInline) this.flush();
    else if (this.run && (!run || run === this.run)) this.span(element, tidy(this.run.text.slice(before)));
  }

  /** A part of a text can be named alone. */
  span(element, text) {
    const { spans } = this.run;
    if (text && text.length <= LONGEST_LABEL && spans.at(-1)?.[1] !== text) spans.push([element, text]);
  }

  /** One with nothing in it, which is an icon, a shape, or a patch of colour. */
  picture(element, tag, depth, style) {
    const isShape = SHAPES.has(tag);
    if (!isShape && (element.firstElementChild || element.shadowRoot || element.textContent.trim())) return false;
    const rect = element.getBoundingClientRect();
    if ((isShape ? Math.max : Math.min)(rect.width, rect.height) < 3) return false;
    const isIcon = /url\(/.test(style.backgroundImage + style.content + style.maskImage);
    const colour = isShape ? style.fill : style.backgroundColor;
    const isOutlined = () => Math.min(rect.width, rect.height) > 9 && /[1-9]/.test(style.borderWidth);
    if (!isIcon && !isShape && colour === CLEAR && !isOutlined()) return false;
    this.flush();
    const entry = this.add(element, depth, isIcon ? "img" : isShape ? tag : "box", rect);
    const given = givenName(element, tag) || tidy(attribute(element, "title"));
    const detail = isIcon ? "icon" : colour === CLEAR ? "outlined" : colour;
    Object.assign(entry, { name: given || hint(element, style), hinted: !given, quiet: !isIcon, detail });
    entry.states = statesOf(element, tag, entry.role);
    return true;
  }

  named(element, tag, role, depth, style, cursor, acts) {
    this.flush();
    const at = this.list.length;
    const entry = this.add(element, depth, role);
    Object.assign(entry, { acts, states: statesOf(element, tag, role), name: givenName(element, tag) });
    if (element === this.focused && role !== "frame") entry.states.push("focused");
    const only = role === "cell" && !element.shadowRoot && element.firstChild;
    // Most of a large page is cells that have one text, which needs no entry of its own.
    if (only?.nodeType === Node.TEXT_NODE && !only.nextSibling) entry.name = tidy(only.data) || entry.name;
    else if (role !== "frame" && role !== "video") this.children(element, tag, depth + 1, element, cursor, true);
    this.flush();
    const within = this.list.slice(at + 1);
    describe(entry, element, tag, style, within);
    if (role === "table") regridded(entry, element, this.list.splice(at + 1)).forEach((it) => this.list.push(it));
    if (role === "cell" && within.length === 1 && within[0].role === "text") this.list.pop();
    if (within.length || role === "cell") return;
    const says = (entry.name && role !== "group") || entry.value || acts || role === "frame" || role === "canvas";
    if (!(says && entry.box[2] && entry.box[3])) this.list.length = at;
  }

  field(element, tag, depth) {
    if (element.type === "password" || /password/.test(attribute(element, "autocomplete"))) secrets.add(element);
    const role = roleOf(element, tag);
    const surface = surfaceOf(element);
    const rect = surface.getBoundingClientRect();
    const isShown = rect.width && rect.height && surface.checkVisibility({ visibilityProperty: true });
    // A file field is usually hidden behind a button, and a code editor hides the one that takes its keys.
    const counts = isShown || element === this.focused || (role === "file" && parentOf(element)?.checkVisibility());
    const isSpare = role === "textbox" && element.ariaHidden === "true" && isDecoy(element, getComputedStyle(element));
    if (element.type === "hidden" || !counts || isSpare) return;
    this.flush();
    const entry = this.add(element, depth, role, rect);
    Object.assign(entry, { acts: true, states: statesOf(element, tag, role) }, fieldName(element, tag, role, isShown));
    if (element === this.focused) entry.states.push("focused");
    if (tag === "select") return this.options(element, entry);
    if (secrets.has(element)) entry.states.push("password", element.value ? "filled" : "empty");
    else if (role === "file") entry.value = [...element.files].map((each) => each.name).join(", ");
    else if (!TICKS.has(role) && role !== "button") entry.value = element.value;
    entry.secret = secrets.has(element) && element.type !== "password";
    if (element.placeholder && tidy(element.placeholder) !== entry.name) entry.detail = tidy(element.placeholder);
    if (role === "slider") entry.note = `${element.min || 0} to ${element.max || 100}`;
    if (/^(date|time|month|week|color|datetime-local)$/.test(element.type)) entry.note = element.type;
    if (tag === "textarea") entry.note = ["multiline", isShown && scrolled(element)].filter(Boolean).join(", ");
  }

  options(select, entry) {
    const options = [...select.options].filter((each) => !each.hidden);
    entry.value = [...select.selectedOptions].map((each) => tidy(each.label)).join(", ");
    entry.note = optionsNote(options.map((each) => tidy(each.label)));
    for (const option of options) {
      const states = ["selected", "disabled"].filter((each) => option[each]);
      const said = { name: tidy(option.label), value: null, states, quiet: true };
      Object.assign(this.add(option, entry.depth + 1, "option"), said);
    }
  }
}

function walk() {
  const reading = new Reading();
  const root = document.body ?? document.documentElement;
  if (root) reading.element(root, 0, root, "");
  reading.flush();
  const { focused, list } = reading;
  if (focused && NATIVE_FIELDS.has(tagOf(focused)) && !list.some((each) => each.element === focused)) {
    reading.field(focused, tagOf(focused), 0);
  }
  known = new Map();
  for (const each of list) known.set(each.key, each);
  shadowRoots = reading.roots;
  return list;
}

function asJson(value) {
  // Some old libraries give arrays a `toJSON` that spoils them.
  const { toJSON } = Array.prototype;
  if (toJSON) delete Array.prototype.toJSON;
  try {
    return JSON.stringify(value);
  } finally {
    if (toJSON) Array.prototype.toJSON = toJSON;
  }
}

/** A reading's number, and then its JSON unless the caller has `had` that. */
function read(had) {
  const list = walk();
  const rows = dialogsFirst(withoutEchoes(list)).map((it) => [
    it.key, it.depth, it.role, it.name.toWellFormed(), it.value?.toWellFormed() ?? null, it.states,
    it.box.map((each) => Math.round(each * 10) / 10), !!it.acts, !!it.quiet, it.note.toWellFormed(),
    it.detail.toWellFormed(), it.secret,
  ]);
  const said = asJson([document.title.toWellFormed(), rows, list.length > MOST]);
  if (said !== lastSaid) [lastSaid, edition] = [said, edition + 1];
  return edition === had ? `${edition} ` : `${edition} ${said}`;
}
