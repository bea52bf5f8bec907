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
const UNSEEN = words("script style noscript template head title meta link datalist defs desc");

const tidy = (text) => String(text ?? "").replace(/\s+/g, " ").trim();
// A form's fields hide its own properties of the same name.
const own = (kind, name) => {
  const { get } = Object.getOwnPropertyDescriptor(kind.prototype, name);
  return (node) => get.call(node);
};
const childrenOf = own(Node, "childNodes");
const tagOf = own(Element, "localName");
const attribute = (element, name) => Element.prototype.getAttribute.call(element, name);
const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.getRootNode().host ?? null;

function inner(element) {
  const given = tagOf(element) === "slot" ? element.assignedNodes() : [];
  return given.length ? given : childrenOf(element.shadowRoot ?? element);
}

function roleOf(element, tag) {
  const given = tidy(attribute(element, "role")).toLowerCase().split(" ")[0];
  const role = SAME_AS[given] ?? given;
  if (tag === "input" && element.type === "file") return "file";
  if (CONTROLS.has(role) || HOLDERS.has(role)) return role;
  if (tag === "input") return INPUTS[element.type] ?? "textbox";
  if (tag === "select") return element.multiple || element.size > 1 ? "listbox" : "combobox";
  if (tag === "a") return attribute(element, "href") === null ? "" : "link";
  if (element.isContentEditable && !element.parentElement?.isContentEditable) return "textbox";
  if (given === "presentation" || given === "none") return "";
  return Object.hasOwn(TAGS, tag) ? TAGS[tag] : "";
}

/** The words in a label, without those of the fields in it. */
function textOf(node) {
  if (node.nodeType === Node.TEXT_NODE) return node.data;
  if (node.nodeType !== Node.ELEMENT_NODE) return "";
  const tag = tagOf(node);
  if (UNSEEN.has(tag) || ["select", "textarea", "input", "button"].includes(tag)) return "";
  const shown = (each) => each.nodeType !== Node.ELEMENT_NODE || getComputedStyle(each).display !== "none";
  const text = attribute(node, "aria-label") || attribute(node, "alt") || [...inner(node)].filter(shown).map(textOf).join("");
  return getComputedStyle(node).display === "inline" ? text : ` ${text} `;
}

/** The name that its author has given it, apart from what is in it. */
function givenName(element, tag) {
  const root = element.getRootNode();
  const named = tidy(attribute(element, "aria-labelledby")).split(" ").map((id) => id && root.getElementById?.(id));
  const labels = tag === "button" ? [] : [...(element.labels ?? [])];
  const caption = { table: "caption", fieldset: "legend", svg: "title" }[tag];
  return (
    tidy(named.map((each) => (each ? textOf(each) || each.textContent : "")).join(" ")) ||
    tidy(attribute(element, "aria-label")) ||
    tidy(labels.map(textOf).join(" ")) ||
    tidy(attribute(element, "alt")) ||
    (typeof caption === "string" ? tidy(element.querySelector(`:scope > ${caption}`)?.textContent) : "")
  );
}

/** For a field with no label: the words that stand beside it, as a person would take them. */
function neighbour(element, after) {
  const step = after ? "nextSibling" : "previousSibling";
  for (let node = element, up = 0; node && up < 3; node = node.parentElement, up += 1) {
    for (let next = node[step], tries = 0; next && tries < 4; next = next[step], tries += 1) {
      const isElement = next.nodeType === Node.ELEMENT_NODE;
      const fields = "input, select, textarea, button, label[for]";
      if (isElement && (next.matches(fields) || next.querySelector(fields))) return "";
      const text = tidy(textOf(next));
      if (text) return text.length <= 60 ? text : "";
    }
    if (node.parentElement?.querySelectorAll("input, select, textarea").length > 1) return "";
  }
  return "";
}

/** For an icon with no name: what its markup calls it. */
function hint(element, style) {
  const icon = element.querySelector("use, img, i, svg, span") ?? element;
  const source = attribute(icon, "src") || attribute(icon, "href") || `${style.backgroundImage}${style.content}`;
  const file = /data:|blob:/.test(source) ? "" : source.match(/([\w-]+)\.(?:svg|png|jpe?g|gif|webp)|#([\w-]+)$/i);
  const classes = [element, icon].map((each) => tidy(attribute(each, "class")).split(" ").slice(0, 3).join(" "));
  const marked = ["name", "data-testid", "id"].map((name) => attribute(element, name)).find(Boolean);
  return tidy(marked || file?.[1] || file?.[2] || [...new Set(classes)].join(" ")).slice(0, 60);
}

function statesOf(element, tag, role) {
  const states = [];
  const aria = (name) => attribute(element, `aria-${name}`);
  if (role === "checkbox" || role === "radio" || role === "switch" || aria("checked")) {
    const is = tag === "input" ? (element.indeterminate ? "mixed" : String(element.checked)) : aria("checked");
    states.push(is === "mixed" ? "mixed" : is === "true" ? "checked" : "unchecked");
  }
  const open = tag === "summary" ? String(element.parentElement.open) : aria("expanded");
  if (open === "true" || open === "false") states.push(open === "true" ? "expanded" : "collapsed");
  for (const name of ["selected", "pressed", "invalid", "busy"]) if (aria(name) === "true") states.push(name);
  if (aria("current") && aria("current") !== "false") states.push("current");
  if (/^(a|de)scending$/.test(aria("sort"))) states.push(aria("sort"));
  if (element.matches(":disabled") || aria("disabled") === "true") states.push("disabled");
  if (tag === "input" || tag === "textarea" || tag === "select") {
    if (element.readOnly) states.push("readonly");
    if (element.required) states.push("required");
    if (element.matches(":user-invalid") && !states.includes("invalid")) states.push("invalid");
  }
  if (role === "dialog" && (element.matches(":modal") || aria("modal") === "true")) states.push("modal");
  if (!states.length && /(^|[\s_-])(active|selected|checked)(\s|$)/.test(attribute(element, "class"))) {
    states.push("active");
  }
  return states;
}
