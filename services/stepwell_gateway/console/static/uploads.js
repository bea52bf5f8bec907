// Forms that send files: each as it is with `data-upload="METHOD URL"`, or a skill's together with `data-skill="URL"`.

import { address } from "./fields.js";
import { attempt, settle } from "./forms.js";
import { Problem, ask, base64, upload } from "./http.js";
import { all, on, refresh } from "./page.js";

// It goes on past a file that fails, and then names each of those.
export async function uploadEach(form, files, send) {
  const bar = form.querySelector("progress");
  const faults = [];
  for (const [at, file] of files.entries()) {
    const onProgress = (share) => Object.assign(bar, { hidden: false, value: (at + share) / files.length });
    await send(file, onProgress).catch((fault) => faults.push(`${file.name}: ${fault.message}`));
  }
  bar.hidden = true;
  if (!faults.length) return;
  await refresh().catch(() => {});
  throw new Problem(faults.join("\n"), "upload");
}

const chosen = (form) => all("input[type=file]", form).flatMap((field) => [...field.files]);

on("submit", "form[data-upload]", (form, event) => {
  event.preventDefault();
  const [method, template] = form.dataset.upload.split(" ");
  const { password, roles } = form.elements;
  const headers = password?.value ? { "Stepwell-Document-Password": encodeURIComponent(password.value) } : {};
  const query = all("[name=roles]:checked", form).map((box) => `&roles=${JSON.parse(box.value)}`).join("");
  if (form.dataset.revision) headers["If-Match"] = `"${form.dataset.revision}"`;
  attempt(form, async () => {
    await uploadEach(form, chosen(form), (file, onProgress) => {
      return upload(method, address(template, () => file.name) + (roles ? query : ""), file, onProgress, headers);
    });
    await settle(form);
  });
});

on("submit", "form[data-skill]", (form, event) => {
  event.preventDefault();
  attempt(form, async () => {
    const json = { base64: {}, files: {} };
    for (const file of chosen(form)) {
      const path = file.webkitRelativePath.replace(/^[^/]*\//, "") || file.name;
      if (!/(^|\/)\./.test(path)) json.base64[path] = await base64(file);
    }
    if (!chosen(form).length) json.files["SKILL.md"] = form.elements.text.value;
    await ask("POST", form.dataset.skill, { json });
    await settle(form);
  });
});
