// Follows each run that an element names in `data-follow`. A stored event only says that the server has more to
// show, so none can be missed or shown twice. The pieces of a reply are put together by their offsets.

import { ask, html, inView, pause, root, send } from "./http.js";
import { morph, morphChildren } from "./morph.js";
import { all, announce, changed, refresh, toast, trouble, watch } from "./page.js";

const SILENCE = 12000;
const followed = new Map();

// `work`, never twice at once, and at most half of the time. It is tried until it works.
function paced(work, isWanted) {
  let due = false;
  let running = false;
  return async () => {
    due = true;
    if (running) return;
    running = true;
    while (due && isWanted()) {
      due = false;
      const began = performance.now();
      await work().catch((fault) => {
        due ||= fault.status === 0 || fault.status >= 429;
        return pause(500);
      });
      await pause(Math.max(60, performance.now() - began));
    }
    running = false;
  };
}

class Follower {
  constructor(id, after) {
    Object.assign(this, { id, after, reply: [], replies: 0, api: `${root}/api/v1/runs/${encodeURIComponent(id)}` });
    const isWanted = () => this.element;
    this.update = paced(() => this.show(), isWanted);
    this.write = paced(() => this.showReply(), isWanted);
    this.catchUp = paced(() => this.fetchReply(), isWanted);
  }

  get element() {
    return all("[data-follow]").find((each) => each.dataset.follow === this.id);
  }

  async follow() {
    for (let failures = 0; this.element; failures++) {
      await inView();
      try {
        await this.listen(() => (failures = 0));
      } catch (fault) {
        if (fault.status === 404) return location.reload();
        if (!document.hidden && this.element) trouble(fault);
      }
      this.update();
      await pause(Math.min(250 * 2 ** failures, 5000));
    }
    trouble(null);
    followed.delete(this.id);
  }

  async listen(onOpen) {
    // A browser has only six connections to a server, so a tab that is out of sight gives its own up.
    const ending = new AbortController();
    document.addEventListener("visibilitychange", () => ending.abort(), { signal: ending.signal });
    let silence = setTimeout(() => ending.abort(), SILENCE);
    try {
      const reply = await send("GET", `${this.api}/events?after=${this.after}`, { signal: ending.signal });
      const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
      onOpen();
      trouble(null);
      this.catchUp();
      for (let rest = "", part; this.element && !(part = await reader.read()).done; ) {
        clearTimeout(silence);
        silence = setTimeout(() => ending.abort(), SILENCE);
        const messages = (rest + part.value).split("\n\n");
        rest = messages.pop();
        for (const message of messages) this.hear(message);
      }
    } finally {
      clearTimeout(silence);
      ending.abort();
    }
  }

  hear(message) {
    const data = message.split("\n").find((line) => line.startsWith("data:"));
    // A sub-agent's requests, and a decision that has yet to wake its run, are in no event of this one.
    if (!data) return this.element?.dataset.status !== "running" || "team" in this.element.dataset ? this.update() : null;
    const event = JSON.parse(data.slice(5));
    if (event.kind === "model.text") return this.add(event);
    this.after = event.seq;
    if (event.kind === "model.replied") Object.assign(this, { reply: [], replies: this.replies + 1 });
    this.update();
  }

  add({ text, offset }) {
    // By code points, as the server counts.
    const piece = [...text];
    if (offset > this.reply.length) return this.catchUp();
    this.reply = offset ? this.reply.concat(piece.slice(this.reply.length - offset)) : piece;
    this.write();
  }

  async fetchReply() {
    const { replies } = this;
    const { text, events } = await ask("GET", `${this.api}/progress`);
    if (replies !== this.replies || events !== this.after || [...text].length <= this.reply.length) return;
    this.reply = [...text];
    this.write();
  }

  async showReply() {
    const { replies, reply } = this;
    if (!reply.length || !this.element.querySelector(".stream")) return;
    const fresh = await html("POST", `${root}/parts/markdown`, { json: { text: reply.join("") } });
    const place = this.element?.querySelector(".stream");
    if (!place || replies !== this.replies) return;
    morphChildren(place, fresh.body);
    changed();
  }

  async show() {
    const { part, status } = this.element.dataset;
    const { replies } = this;
    const fresh = part && (await html("GET", part)).body.firstElementChild;
    if (!this.element) return;
    const deciding = this.element.querySelector(".card dialog[open]");
    if (fresh?.dataset.status === status) morph(this.element, fresh);
    else await refresh();
    if (deciding?.open && !deciding.isConnected && !deciding.querySelector("[aria-busy]")) {
      toast("That request was settled meanwhile, and not by you. The run shows how.", "warn");
    }
    // A finished reply stays until what has come of it is on the page.
    if (replies === this.replies && !this.reply.length) this.element?.querySelector(".stream")?.replaceChildren();
    // The next reply may have begun before this page had heard of the last one's end.
    if (this.element?.dataset.status === "running") this.catchUp();
    if (!this.element) announce("The run has ended.");
    else if (this.element.dataset.status === "waiting" && status !== "waiting") announce("The run waits for a decision.");
    changed();
  }
}

watch(() => {
  for (const { dataset } of all("[data-follow]")) {
    if (followed.has(dataset.follow)) continue;
    followed.set(dataset.follow, new Follower(dataset.follow, Number(dataset.after)));
    followed.get(dataset.follow).follow();
  }
});
