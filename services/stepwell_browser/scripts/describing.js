// Decides which elements get a line in a look, and what that says. `within` is the entries inside an element.

const LONGEST_LABEL = 200;
const LONGEST_ROW = 600;
const LONGEST_OPTIONS = 200;
const LARGEST_ICON = 48;
const CLEAR = "rgba(0, 0, 0, 0)";
const WORDLESS = words("checkbox radio box option");
const BRANCHES = words("treeitem menuitem menu group listitem");
const PRESSABLE = words("button link clickable");

/** The words of some entries, each said once. An icon's markup is not among them. */
function spoken(within) {
  const parts = [];
  let under = Infinity;
  for (const each of within) {
    if (each.depth > under) continue;
    const says = each.name && !each.hinted && !each.wraps && each.value === undefined && !WORDLESS.has(each.role);
    under = says || each.value !== undefined ? each.depth : Infinity;
    if (says) parts.push(each.name);
  }
  return parts.join(" ");
}

/** Without those that are `apart`, and all that is in them. */
function besides(within, apart) {
  let under = Infinity;
  return within.filter((each) => {
    if (each.depth <= under) under = apart(each) ? each.depth : Infinity;
    return under === Infinity;
  });
}

function hush(entries) {
  for (const each of entries) {
    each.quiet ||= !each.acts && each.role !== "frame";
    if (each.role === "text") each.detail = "";
  }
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

function describeEditor(entry, element, within) {
  entry.value = secrets.has(element) ? "" : (element.innerText ?? "").replace(/\n+$/, "");
  entry.name ||= tidy(attribute(element, "aria-placeholder") || attribute(element, "data-placeholder"));
  hush(within);
}

function describeCell(entry, element, tag, within) {
  const span = (own, name) => own || Number(attribute(element, name)) || 1;
  const [across, down] = [span(element.colSpan, "aria-colspan"), span(element.rowSpan, "aria-rowspan")];
  entry.name = spoken(within) || entry.name;
  entry.quiet = !entry.acts && !entry.states.length;
  entry.heads = tag === "th" ? element.scope !== "row" : attribute(element, "role") === "columnheader";
  if (across * down > 1) entry.note = `spans ${across}x${down}`;
}

function describeRow(entry, element, tag, within) {
  const cells = within.filter((each) => each.role === "cell");
  const text = cells.map((each) => each.name).join(" | ");
  const heads = cells.filter((each) => each.heads).length;
  // One head beside a field is that field's label.
  const labels = heads === 1 && cells.length > 1 && tag === "tr" && within.some((each) => each.acts);
  const isHeader = heads && !labels && cells.every((each) => each.heads || !each.name);
  if (isHeader || element.parentElement?.localName === "thead") entry.states.push("header");
  entry.index = Number(attribute(element, "aria-rowindex"));
  // A table that only lays a page out is read as that page.
  if (text.length > LONGEST_ROW || within.some((each) => each.role === "table")) entry.quiet = true;
  else {
    entry.name = text;
    hush(within.filter((each) => each.role !== "cell"));
  }
}

/** A control or a heading, whose one line stands for all the words in it. */
function describeControl(entry, within) {
  const isBranch = entry.role === "treeitem" || entry.role === "menuitem";
  const own = isBranch ? besides(within, (each) => BRANCHES.has(each.role)) : within;
  const isValue = entry.role === "combobox" && entry.name;
  const text = spoken(own) || (own.find((each) => each.role === "textbox")?.value ?? "");
  if (text.length > LONGEST_LABEL) return;
  if (isValue) entry.value = text;
  else if (entry.name && text && !entry.name.includes(text)) entry.note = text;
  entry.name ||= text;
  hush(own);
  if (!entry.acts) return;
  const doubles = own.filter((each) => each.name === text && (PRESSABLE.has(each.role) || each.role === "textbox"));
  for (const each of doubles) each.quiet = true;
  // As the link in a tab, which is what takes the click.
  entry.face = doubles.find((each) => each.role === "link" || each.role === "button");
}

/** One that takes clicks and has no role. It may be a button, a card, or only a wrapper around controls. */
function describeClickable(entry, style, within) {
  // It may listen for all the items of a list, each of which does another thing.
  const hasList = [entry, ...within].filter((each) => each.role === "listitem").length > 1;
  const own = besides(within, (each) => each.acts || (hasList && each.role === "listitem"));
  const names = within.filter((each) => each.acts && !each.quiet && each.box[2] > 2).map((each) => each.name);
  const controls = names.length;
  const texts = own.filter((each) => each.role === "text" && !each.quiet).length;
  const text = spoken(own);
  const holdsMuch = controls > 1 || own.some((each) => /^(table|form|heading|dialog)$/.test(each.role));
  const isArea = holdsMuch && style.cursor !== "pointer";
  if (text.length <= LONGEST_LABEL && !entry.name) Object.assign(entry, { name: text, wraps: controls > 0 });
  else if (text.length <= LONGEST_LABEL && !entry.name.includes(text)) entry.note = text;
  const isWrapper = (controls || hasList) && (!text || names.some((each) => each && text.startsWith(each)));
  if ((isArea || isWrapper) && (entry.wraps || !entry.name)) entry.quiet = true;
  // The icons on a card may do other things than the card does.
  else if (text.length <= LONGEST_LABEL) hush(texts > 1 ? own.filter((each) => !each.hinted) : own);
}

function describeGraphic(entry, within) {
  const shapes = within.filter((each) => each.detail);
  if (entry.box[2] > LARGEST_ICON && shapes.length) {
    entry.note = `${shapes.length} shape${shapes.length > 1 ? "s" : ""}, shown with detail`;
    return;
  }
  entry.quiet = !entry.acts && !entry.name;
  for (const each of shapes) each.detail = "";
}

function describeUnnamed(entry, element, tag, style, within) {
  entry.name = tidy(attribute(element, "title"));
  if (entry.name || entry.quiet || spoken(within) || !(entry.acts || entry.role === "img")) return;
  if (attribute(element, "alt") === "" && !entry.acts) return;
  entry.name = styledText(element);
  if (!entry.name) Object.assign(entry, { name: hint(element, style), hinted: true });
}

/** What only a look with detail shows. */
function detailOf(entry, element, tag, style) {
  if (entry.role === "link") return typeof element.href === "string" ? element.href.slice(0, 2000) : "";
  if (entry.role !== "clickable") return entry.hinted ? "icon" : "";
  if (SHAPES.has(tag) || tag === "text") return style.fill;
  if (style.cursor.includes("resize")) return style.cursor;
  return style.backgroundColor === CLEAR ? "" : style.backgroundColor;
}

function describe(entry, element, tag, style, within) {
  const { role, acts } = entry;
  if (role === "cell") return describeCell(entry, element, tag, within);
  if (role === "row") return describeRow(entry, element, tag, within);
  if (role === "textbox" || role === "searchbox") describeEditor(entry, element, within);
  else if (role === "clickable" || (role === "listitem" && acts)) describeClickable(entry, style, within);
  else if (role === "heading" || CONTROLS.has(role)) describeControl(entry, within);
  else if (role === "listitem") entry.quiet = within.filter((each) => !each.quiet).length < 3;
  if (!entry.name) describeUnnamed(entry, element, tag, style, within);
  const now = attribute(element, "aria-valuetext") ?? attribute(element, "aria-valuenow");
  if (now !== null || tag === "progress" || tag === "meter") entry.value = String(now ?? element.value);
  if (role === "graphic") describeGraphic(entry, within);
  if (acts && SHAPES.has(tag)) entry.note = tag;
  entry.detail = detailOf(entry, element, tag, style);
  entry.quiet ||= entry.detail.endsWith("-resize") && (entry.hinted || !entry.name);
  if (/auto|scroll/.test(style.overflow)) entry.note = scrolled(element) || entry.note;
  if (role === "frame") {
    const left = entry.box[0] + element.clientLeft + parseFloat(style.paddingLeft);
    const top = entry.box[1] + element.clientTop + parseFloat(style.paddingTop);
    entry.box = [left, top, element.clientWidth, element.clientHeight];
  }
}

/** Whole names only, since a part of a secret could not be taken out. */
function optionsNote(names) {
  let room = LONGEST_OPTIONS;
  const first = names.slice(0, 12).filter((each, at) => (room -= each.length) >= 0 || at < 2);
  return `options: ${[...first, ...(first.length < names.length ? [`... ${names.length} in all`] : [])].join(" | ")}`;
}

/** A grid that draws only what is in view has its rows in any order, and in parts if some columns are pinned. */
function regridded(table, element, within) {
  const parts = [];
  const others = within.filter((each) => {
    if (parts.at(-1)?.isOpen && each.depth > parts.at(-1).row.depth) return !parts.at(-1).cells.push(each);
    if (parts.length) parts.at(-1).isOpen = false;
    return !(each.role === "row" && parts.push({ row: each, cells: [], isOpen: true }));
  });
  if (!parts.length || !parts.every(({ row }) => row.index > 0)) return within;
  const rows = [];
  const found = parts.sort((a, b) => a.row.index - b.row.index).flatMap(({ row, cells }) => {
    for (const each of cells) each.depth += table.depth + 1 - row.depth;
    row.depth = table.depth + 1;
    if (rows.at(-1)?.index !== row.index) return rows.push(row) && [row, ...cells];
    rows.at(-1).name += ` | ${row.name}`;
    return cells;
  });
  const heads = rows.filter((each) => each.states.includes("header")).length;
  const count = Number(attribute(element, "aria-rowcount"));
  if (count > rows.length) table.note = `shows ${rows.length - heads} of ${count - heads} rows`;
  return [...found, ...others];
}

/** Without the text that only says again what a field near it is called. */
function withoutEchoes(list) {
  const shown = list.filter((each) => !each.quiet);
  shown.forEach((field, at) => {
    if (!(field.acts || field.role === "group") || PRESSABLE.has(field.role) || !field.name) return;
    for (const each of shown.slice(Math.max(at - 3, 0), at + 3)) {
      each.quiet ||= each.role === "text" && each.name === field.name;
    }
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
