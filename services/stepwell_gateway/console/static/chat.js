// The composer, what is attached to it, and keeping the newest words in sight.

import { attempt, keyFor, settle } from "./forms.js";
import { Problem, ask, base64, root, upload } from "./http.js";
import { element, on, refresh, stored, watch } from "./page.js";
import { uploadEach } from "./uploads.js";

const PICTURES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const [LARGEST, LONGEST_SIDE] = [3_750_000, 2000];
const composer = () => document.querySelector("form.composer");
const transcript = () => document.querySelector(".transcript");
const keptAs = (form) => `${form.elements.input.dataset.remember} pictures`;

// Until it has begun, each fresh copy of the page offers another id.
const thread = document.querySelector(".talk")?.dataset.thread;
let pictures = composer() ? JSON.parse(stored(keptAs(composer())) ?? "[]") : [];
let sticks = true;

function showPictures(form, now) {
  stored(keptAs(form), (pictures = now).length ? JSON.stringify(now) : "");
  const chips = now.map((picture) => {
    const chip = Object.assign(element("button", "chip", `${picture.name} ×`), { type: "button" });
    chip.setAttribute("aria-label", `Remove ${picture.name}`);
    chip.onclick = () => showPictures(form, pictures.filter((each) => each !== picture));
    return chip;
  });
  form.querySelector(".attached").replaceChildren(...chips);
}

// From now on a reload comes back to this thread. What is typed comes along.
function stayIn(form) {
  const here = new URL(location.href);
  const { agent } = form.dataset;
  here.searchParams.set("thread", thread);
  if (here.pathname === `${root}/`) here.searchParams.set("agent", agent);
  history.replaceState(null, "", here);
  const { input } = form.elements;
  for (const key of [input.dataset.remember, keptAs(form)]) stored(key, "");
  stored((input.dataset.remember = thread), input.value);
  showPictures(form, pictures);
}

// A phone's photo is larger than a model takes.
async function fitted(file) {
  if (file.size <= LARGEST) return file;
  const image = await createImageBitmap(file).catch(() => {
    throw new Problem(`${file.name} is too large, and cannot be made smaller here. Attach a smaller picture.`, "too_large");
  });
  const scale = Math.min(1, LONGEST_SIDE / Math.max(image.width, image.height));
  const canvas = new OffscreenCanvas(Math.ceil(image.width * scale), Math.ceil(image.height * scale));
  const pen = Object.assign(canvas.getContext("2d"), { fillStyle: "white" });
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type: "image/jpeg", quality: 0.85 });
}

function attach(form, files) {
  const { agent, draft, workspace } = form.dataset;
  const query = new URLSearchParams({ thread_id: thread, agent, draft });
  const others = files.filter((file) => !PICTURES.includes(file.type));
  attempt(form, async () => {
    for (const file of files.filter((each) => !others.includes(each))) {
      const picture = await fitted(file);
      showPictures(form, [...pictures, { name: file.name, content_type: picture.type, base64: await base64(picture) }]);
    }
    if (!others.length) return;
    stayIn(form);
    await uploadEach(form, others, (file, onProgress) => {
      const place = workspace === "true" ? "files" : "knowledge/documents";
      return upload("PUT", `${root}/api/v1/${place}/${encodeURIComponent(file.name)}?${query}`, file, onProgress);
    });
    await refresh();
  });
}

// Another tab may have given the thread a task.
async function overtaken(form, fault) {
  if (fault.status !== 409) throw fault;
  await refresh();
  throw document.getElementById("stop") ? new Problem("This chat has moved on in another tab, and is not finished.", "busy") : fault;
}

on("submit", "form.composer", (form, event) => {
  event.preventDefault();
  const { agent, draft, busy, question } = form.dataset;
  const images = pictures.map(({ content_type, base64 }) => ({ content_type, base64 }));
  const json = { agent, thread_id: thread, draft: draft === "true", input: form.elements.input.value, images };
  if (!json.input.trim() && !images.length) return;
  attempt(form, async () => {
    if (!json.input.trim()) throw new Problem("Say what to do with the picture.", "bad_input");
    if (busy) throw new Problem(busy, "busy");
    if (question) await ask("POST", question, { json: { decision: "answer", answer: json.input } });
    else await ask("POST", `${root}/api/v1/runs`, { json, headers: keyFor(form, json) }).catch((fault) => overtaken(form, fault));
    const typedSince = form.elements.input.value.startsWith(json.input) ? form.elements.input.value.slice(json.input.length) : "";
    form.elements.input.value = typedSince;
    if (!question) showPictures(form, []);
    stayIn(form);
    sticks = true;
    await refresh().catch(() => settle(form));
  });
});

on("keydown", "form.composer textarea", (field, event) => {
  // A phone's keyboard has no Shift+Enter.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
  event.preventDefault();
  field.form.requestSubmit();
});
on("click", "form.composer [data-attach]", (button) => button.form.elements.files.click());
on("change", "form.composer [type=file]", (field) => {
  attach(field.form, [...field.files]);
  field.value = "";
});
on("paste", "form.composer", (form, event) => {
  if (event.clipboardData.files.length && !event.clipboardData.getData("text")) attach(form, [...event.clipboardData.files]);
});
on("dragover", ".talk", (talk, event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
on("drop", ".talk", (talk, event) => {
  if (!event.dataTransfer.files.length || !composer()) return;
  event.preventDefault();
  attach(composer(), [...event.dataTransfer.files]);
});

let lastTop = 0;
const toEnd = () => sticks && transcript() && (lastTop = transcript().scrollTop = transcript().scrollHeight);
on("scroll", ".transcript", (box, event) => {
  if (event.target !== box) return;
  const isAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 40;
  sticks = isAtEnd || (sticks && box.scrollTop >= lastTop);
  lastTop = box.scrollTop;
}, true);
on("click", ".transcript summary", () => (sticks = false));
on("load", ".transcript img", toEnd, true);

if (composer()) showPictures(composer(), pictures);
watch(toEnd);
document.addEventListener("visibilitychange", () => !document.hidden && composer() && refresh().catch(() => {}));
