// What an element is, and what it is called. These files run as one function, whose state no page can reach.

const INPUTS = {
  button: "button", submit: "button", reset: "button", image: "button", checkbox: "checkbox", radio: "radio",
  range: "slider", number: "spinbutton", search: "searchbox", file: "file",
};
const TAGS = {
  button: "button", summary: "button", textarea: "textbox", h1: "heading", h2: "heading", h3: "heading",
  h4: "heading", h5: "heading", h6: "heading", img: "img", table: "table", tr: "row", td: "cell", th: "cell",
  li: "listitem", article: "article", nav: "navigation", main: "main", form: "form", dialog: "dialog",
  fieldset: "group", iframe: "frame", frame: "frame", canvas: "canvas", svg: "graphic", video: "video",
  progress: "progressbar", meter: "progressbar",
};
const SAME_AS = {
  grid: "table", treegrid: "table", gridcell: "cell", columnheader: "cell", rowheader: "cell", alertdialog: "dialog",
  image: "img", menuitemcheckbox: "menuitem", menuitemradio: "menuitem", radiogroup: "group", menubar: "menu",
};
const words = (text) => new Set(text.split(" "));
const CONTROLS = words(
  "button link checkbox radio switch textbox searchbox spinbutton slider combobox option menuitem tab treeitem file",
);
const HOLDERS = words(
  "table row cell listitem article navigation main form dialog group menu listbox tablist tabpanel tree alert status " +
    "timer tooltip search heading img frame canvas graphic video progressbar",
);
const TICKS = words("checkbox radio switch");
const NATIVE_FIELDS = words("input textarea select");
const SHAPES = words("circle ellipse rect polygon polyline line path image use");
const LABELLED = words("input textarea select progress meter");
const CAPTIONS = new Map([["table", "caption"], ["fieldset", "legend"], ["svg", "title"]]);
const UNSEEN = words("script style noscript template head title meta link datalist defs desc");

const tidy = (text) => (text ? String(text).replaceAll("\u200b", "").replace(/\s+/g, " ").trim() : "");
// A form's fields hide its own properties of the same name.
const own = (kind, name) => {
  const { get } = Object.getOwnPropertyDescriptor(kind.prototype, name);
  return (node) => get.call(node);
};
const firstChildOf = own(Node, "firstChild");
const nextOf = own(Node, "nextSibling");
const tagOf = own(Element, "localName");
const attribute = (element, name) => Element.prototype.getAttribute.call(element, name);
const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.getRootNode().host ?? null;

/** Its child nodes, as they are drawn. */
function inner(element, tag) {
  const found = tag === "slot" ? element.assignedNodes() : [];
  if (found.length) return found;
  for (let node = firstChildOf(element.shadowRoot ?? element); node; node = nextOf(node)) found.push(node);
  return found;
}

function roleOf(element, tag) {
  const given = attribute(element, "role")?.trim().toLowerCase().split(" ")[0];
  const role = given && (SAME_AS[given] ?? given);
  if (tag === "input" && element.type === "file") return "file";
  if (CONTROLS.has(role) || HOLDERS.has(role)) return role;
  if (tag === "input") return INPUTS[element.type] ?? "textbox";
  if (tag === "select") return element.multiple || element.size > 1 ? "listbox" : "combobox";
  if (tag === "a") return attribute(element, "href") === null ? "" : "link";
  const mayBeEdited = tag === "body" || attribute(element, "contenteditable") !== null;
  if (mayBeEdited && element.isContentEditable && (tag === "body" || !parentOf(element).isContentEditable)) {
    return "textbox";
  }
  if (given === "presentation" || given === "none") return "";
  return Object.hasOwn(TAGS, tag) ? TAGS[tag] : "";
}

/** The words in a label, without those of the fields in it. */
function textOf(node) {
  if (node.nodeType === Node.TEXT_NODE) return node.data;
  if (node.nodeType !== Node.ELEMENT_NODE) return "";
  const tag = tagOf(node);
  if (UNSEEN.has(tag) || NATIVE_FIELDS.has(tag) || tag === "button") return "";
  const shown = (each) => each.nodeType !== Node.ELEMENT_NODE || getComputedStyle(each).display !== "none";
  const given = attribute(node, "aria-label") || attribute(node, "alt");
  const text = given || inner(node, tag).filter(shown).map(textOf).join("");
  return getComputedStyle(node).display === "inline" ? text : ` ${text} `;
}

/** The name that its author has given it, apart from what is in it. */
function givenName(element, tag) {
  const labelledBy = attribute(element, "aria-labelledby")?.trim().split(/\s+/);
  // A list box may name itself among its labels, for the sake of its value.
  const named = labelledBy?.map((id) => element.getRootNode().getElementById?.(id)).filter((it) => it !== element);
  const title = CAPTIONS.get(tag);
  return (
    tidy(named?.map((each) => (each ? textOf(each) || each.textContent : "")).join(" ")) ||
    tidy(attribute(element, "aria-label")) ||
    (LABELLED.has(tag) ? tidy([...(element.labels ?? [])].map(textOf).join(" ")) : "") ||
    tidy(attribute(element, "alt")) ||
    (title ? tidy(element.querySelector(`:scope > ${title}`)?.textContent) : "")
  );
}

/** A sentence that stands beside a field is no label for it. */
const isLabel = (text) => text.length <= 40 && /[\p{L}\p{N}]/u.test(text) && !/ .* .*[.!]$/.test(text);

/** For a field with no label: the words that stand beside it, as a person would take them. */
function neighbour(element, after) {
  const step = after ? "nextSibling" : "previousSibling";
  const others = "input, select, textarea, button, label[for], h1, h2, h3";
  for (let node = element, up = 0; node && up < 3; node = node.parentElement, up += 1) {
    for (let next = node[step], tries = 0; next && tries < 4; next = next[step], tries += 1) {
      const isElement = next.nodeType === Node.ELEMENT_NODE;
      if (isElement && !next.checkVisibility()) continue;
      if (isElement && (next.matches(others) || next.querySelector(others))) return "";
      const text = tidy(textOf(next));
      if (text) return (after ? text.length <= 200 : isLabel(text)) ? text : "";
    }
    if (node.parentElement?.querySelectorAll("input, select, textarea").length > 1) return "";
  }
  return "";
}

/** Words under a field, in a box that holds only the two. */
function caption(element) {
  const isPair = element.parentElement?.childElementCount === 2 && element.nextElementSibling;
  const text = isPair ? tidy(textOf(element.nextElementSibling)) : "";
  return isLabel(text) ? text : "";
}

const FILLER = words(
  "icon icons ui btn button fa fas far fab bi mdi mui ql svg img root base glyphicon lucide solid regular " +
    "outlined hover",
);
const ICON_CLASS = /icon|^(fa|bi|mdi|lucide)-/i;
const STYLING_CLASS = /^(ui-(state|corner|widget)|css-|sc-|jss|Mui-|Mui\w+-(?!root))|-only$/;
const GENERATED = /:|\d{4}|-id-\d/;

/** `DeleteIcon` and `fa fa-delete` are both `delete`. */
function inWords(markup) {
  const parts = (markup ?? "").replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase().split(/[^\p{L}\p{N}]+/u);
  return [...new Set(parts)].filter((each) => each && !FILLER.has(each)).slice(0, 6).join(" ");
}

/** The words that a style sheet writes into it. */
function styledText(element) {
  const content = (part) => getComputedStyle(element, part).content.match(/^"(.*\p{L}.*)"$/u)?.[1];
  return content("::before") ?? content("::after") ?? "";
}

/** For an icon with no name: what its markup calls it. */
function hint(element, style) {
  const icon = ["use, img", "i, svg, [name], [class*=icon]", "span"].reduce(
    (found, kinds) => found ?? Element.prototype.querySelector.call(element, kinds),
    null,
  );
  const both = icon ? [element, icon] : [element];
  const given = (names) => both.flatMap((each) => names.map((name) => attribute(each, name) ?? ""));
  const marks = given(["data-icon", "name", "data-testid", "id"]).filter((each) => !GENERATED.test(each));
  const classes = given(["class"]).join(" ").split(/\s+/).filter((each) => !STYLING_CLASS.test(each));
  const source = attribute(both.at(-1), "src") || (icon && attribute(icon, "href")) || style.backgroundImage;
  const file = `${source}${style.content}`.replace(/(data|blob):.*/s, "").match(/([\w-]+)\.(svg|png|jpe?g|gif|webp)/i);
  const symbol = source.match(/#([\w-]+)$/);
  const iconic = classes.filter((each) => ICON_CLASS.test(each));
  return [...marks, iconic.join(" "), symbol?.[1], file?.[1], classes.join(" ")].map(inWords).find(Boolean) ?? "";
}

function ariaStates(element, role, states) {
  const aria = (name) => attribute(element, `aria-${name}`);
  if (!states.length && (TICKS.has(role) || aria("checked"))) {
    states.push({ true: "checked", mixed: "mixed" }[aria("checked")] ?? "unchecked");
  }
  if (/^(true|false)$/.test(aria("expanded"))) states.push(aria("expanded") === "true" ? "expanded" : "collapsed");
  for (const name of ["selected", "pressed", "invalid", "busy", "disabled"]) {
    if (aria(name) === "true") states.push(name);
  }
  if (aria("current") && aria("current") !== "false") states.push("current");
  if (/^(a|de)scending$/.test(aria("sort"))) states.push(aria("sort"));
  if (role === "dialog" && aria("modal") === "true") states.push("modal");
}

function statesOf(element, tag, role) {
  const states = [];
  const names = Element.prototype.getAttributeNames.call(element);
  if (tag === "input" && TICKS.has(role)) {
    states.push(element.indeterminate ? "mixed" : element.checked ? "checked" : "unchecked");
  }
  if (names.some((each) => each === "role" || each.startsWith("aria-"))) ariaStates(element, role, states);
  const isField = NATIVE_FIELDS.has(tag);
  const add = (state, isSo) => isSo && !states.includes(state) && states.push(state);
  if (tag === "summary") add(element.parentElement.open ? "expanded" : "collapsed", true);
  add("disabled", (isField || tag === "button" || names.includes("disabled")) && element.matches(":disabled"));
  add("readonly", isField && element.readOnly);
  add("required", isField && element.required);
  add("invalid", isField && element.matches(":user-invalid"));
  add("modal", tag === "dialog" && element.matches(":modal"));
  if (names.includes("class")) {
    const classes = attribute(element, "class");
    add("disabled", /(^|\s)disabled(\s|$)/.test(classes) && getComputedStyle(element).pointerEvents === "none");
    add("active", !states.length && /(^|[\s_-])(active|selected|checked)(\s|$)/.test(classes));
  }
  return states;
}
