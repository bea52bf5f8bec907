// One thread with one agent, for as long as the panel shows it.

import { Api, path, Problem } from "./api.js";
import { byId, visible } from "./dom.js";
import { Turn } from "./turn.js";

export class Conversation {
  #turns = [];
  #closing = new AbortController();
  #isSending = false;
  #isStopping = false;
  /** A task that got no reply is sent again under the same key, and so is run once. */
  #unanswered = null;

  constructor(settings, worker) {
    Object.assign(this, { settings, worker, api: new Api(settings) });
    byId("turns").replaceChildren();
    byId("empty").hidden = true;
  }

  get unfinished() {
    return this.#turns.find((turn) => turn.isUnfinished);
  }

  /** Takes in the tasks that it does not have yet. */
  async load() {
    const { runs } = await this.api.get(path`/threads/${this.settings.thread}`).catch((error) => {
      if (error instanceof Problem && error.status === 404) return { runs: [] };
      throw error;
    });
    runs.forEach((run) => this.#add(run));
    this.#draw();
  }

  async send(input) {
    const { agent, thread } = this.settings;
    // Once it is linked, no other browser stands in for this one.
    await this.worker.linked(thread);
    if (this.#unanswered?.input !== input) this.#unanswered = { input, key: crypto.randomUUID() };
    [this.#isSending, this.#isStopping] = [true, false];
    this.#draw();
    try {
      const run = await this.api.post("/runs", { agent, input, thread_id: thread }, { "Idempotency-Key": this.#unanswered.key });
      this.#unanswered = null;
      this.#add(run);
      // For the panels of other windows.
      await chrome.storage.local.set({ lastRun: run.run_id });
    } finally {
      this.#isSending = false;
      this.#draw();
    }
  }

  /** The tabs are let go at once, whatever the server does. */
  async stop() {
    const turn = this.unfinished;
    if (!turn) return;
    this.#isStopping = true;
    this.#draw();
    await this.api.post(path`/runs/${turn.run.run_id}/cancel`);
  }

  close() {
    this.#closing.abort();
  }

  #add(run) {
    if (this.#closing.signal.aborted || this.#turns.some((turn) => turn.run.run_id === run.run_id)) return;
    const turn = new Turn(run, this.api, this.#closing.signal, () => this.#draw());
    this.#turns.push(turn);
    byId("turns").append(turn.element);
    if (turn.isUnfinished) turn.follow();
  }

  #draw() {
    if (this.#closing.signal.aborted) return;
    const isBusy = Boolean(this.unfinished);
    this.#isStopping &&= isBusy;
    this.worker.talk(this.settings, this.#isSending || (isBusy && !this.#isStopping));
    byId("empty").hidden = this.#turns.length > 0;
    [byId("send").hidden, byId("stop").hidden] = [isBusy, !isBusy];
    const news = visible(this.#turns.at(-1)?.news ?? "");
    if (byId("news").textContent !== news) byId("news").textContent = news;
  }
}
