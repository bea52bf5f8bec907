// One task in the conversation: its steps as they come, what waits for a person, and its answer.

import { path, Problem } from "./api.js";
import { card, titleOf } from "./cards.js";
import { asText, attempt, icon, make, sentence, short, visible } from "./dom.js";

const UNFINISHED = ["queued", "running", "waiting"];
const CHANGING = ["run.waiting", "run.ended", "approval.decided", "approval.escalated"];
const TONES = { unverified: "warn", failed: "bad" };
const [AGAIN_MS, CHECK_MS] = [1000, 10_000];
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export class Turn {
  #steps = make("ol.work");
  #summary = make("summary", "Steps");
  #fold = make("details", this.#summary, this.#steps);
  #reply = make("p.reply.verbatim");
  #cards = make("div.cards.stack.tight");
  #end = make("div.stack.tight");
  #rows = new Map();
  #shown = new Map();
  #text = "";
  #seq = 0;
  #reads = 0;
  #isFollowing = false;

  constructor(run, api, signal, onChange) {
    Object.assign(this, { run, api, signal, onChange });
    this.element = make("section.turn.stack.tight", make("p.said.verbatim", run.task), this.#fold, this.#reply, this.#cards, this.#end);
    this.#fold.ontoggle = () => this.#fold.open && this.follow();
    this.#fold.open = this.#fold.hidden = this.isUnfinished;
    this.#draw();
  }

  get isUnfinished() {
    return UNFINISHED.includes(this.run.status);
  }

  /** What a screen reader is told. */
  get news() {
    const [waiting] = this.run.approvals;
    return waiting ? titleOf(waiting) : this.isUnfinished ? "Working" : this.#end.textContent;
  }

  /** Until the run has ended, whatever happens to the connection. */
  async follow() {
    if (this.#isFollowing) return;
    this.#isFollowing = true;
    // What a sub-agent asks is in no event of this run.
    const timer = setInterval(() => this.run.status === "waiting" && !this.signal.aborted && this.#read().catch(() => {}), CHECK_MS);
    while (!this.signal.aborted) {
      try {
        if (this.run.approvals.length) await this.#read();
        for await (const event of this.api.events(this.run.run_id, this.#seq, this.signal)) this.#take(event);
        await this.#read();
        if (!this.isUnfinished) break;
      } catch (error) {
        if (error instanceof Problem && !error.passes) {
          this.show({ ...this.run, status: "failed", error: error.message, approvals: [] });
          break;
        }
      }
      await pause(AGAIN_MS);
    }
    clearInterval(timer);
    this.#isFollowing = false;
  }

  /** `mine` has the ids of the requests that the user may decide. */
  show(run, mine = []) {
    const was = this.run;
    this.run = run;
    const shown = run.approvals.map((approval) => {
      const key = JSON.stringify([approval.id, approval.approvers, mine.includes(approval.id)]);
      return [key, this.#shown.get(key) ?? card(approval, mine.includes(approval.id), this.api, () => this.#read())];
    });
    // A card that stays is not touched, so that it keeps the focus.
    for (const [key, element] of this.#shown) if (!shown.some(([it]) => it === key)) element.remove();
    this.#cards.append(...shown.map(([, element]) => element).filter((element) => !element.parentNode));
    this.#shown = new Map(shown);
    if (UNFINISHED.includes(was.status) && !this.isUnfinished) this.#fold.open = false;
    this.#draw();
    this.onChange();
  }

  async #read() {
    const number = ++this.#reads;
    const run = await this.api.get(path`/runs/${this.run.run_id}`);
    const runIds = [...new Set(run.approvals.map((approval) => approval.run_id))];
    const mine = await Promise.all(runIds.map((id) => this.api.all(path`/approvals?mine=true&run_id=${id}`)));
    if (number === this.#reads && !this.signal.aborted) this.show(run, mine.flat().map((approval) => approval.id));
  }

  #take(event) {
    this.#seq = event.seq || this.#seq;
    if (CHANGING.includes(event.kind) && this.isUnfinished) this.#read().catch(() => {});
    switch (event.kind) {
      case "model.text":
        return this.#say(event.replaces || !event.offset ? event.text : this.#text + event.text);
      case "model.replied":
        return event.purpose || this.#say(event.text);
      case "cell.started":
      case "approval.requested":
        return this.#say("");
      case "call.started":
        return this.#row(event, "");
      case "call.finished":
        return this.#row(event, event.error_type ? "bad" : (TONES[event.result?.status] ?? "good"), event.error ?? (TONES[event.result?.status] && event.result.why));
      case "call.denied":
      case "call.withheld":
        return this.#row(event, "bad", sentence(event.reason));
      case "approval.decided":
        return this.#row({ ...event, call: `${event.seq}`, label: sentence(`${event.status}${event.by ? `, by ${event.by}` : ""}`) }, "note");
    }
  }

  /** A cell's code is not for the reader: its calls are shown as they are made. */
  #say(text) {
    this.#text = text;
    this.#reply.textContent = this.isUnfinished ? visible(text.split("```")[0].trim()) : "";
  }

  #row({ cell, call, tool, args, label }, tone, why) {
    const key = `${cell}.${call}`;
    if (call < 0) return;
    const given = Object.values(args ?? {}).map((value) => JSON.stringify(value)).join(", ");
    const name = this.#rows.get(key)?.children[1] ?? (label ? make("span.soft", label) : make("code", `${tool}(${short(given, 160)})`));
    const said = { "": "under way", good: "done", warn: "not verified", bad: "failed" }[tone];
    const mark = tone ? icon(tone) : make("span.spinner");
    const row = make("li", { className: tone }, mark, name, said && make("span.unseen", said), why && make("small", short(String(why), 400)));
    this.#rows.has(key) ? this.#rows.get(key).replaceWith(row) : this.#steps.append(row);
    this.#rows.set(key, row);
    this.#fold.hidden = false;
  }

  #draw() {
    const { status, answer, error, resumable, run_id: id } = this.run;
    if (!this.isUnfinished) this.#say("");
    for (const spinner of status === "running" || status === "queued" ? [] : this.#steps.querySelectorAll(".spinner")) spinner.replaceWith(icon("note"));
    const fault = make("p.fault", { role: "alert" }, error);
    const resume = () => attempt(this.#end, fault, async () => {
      this.show(await this.api.post(path`/runs/${id}/resume`));
      this.follow();
    });
    const parts = {
      done: () => [make("p.answer.verbatim", answer === null ? "Done." : asText(answer))],
      failed: () => [fault, ...(resumable ? [make("div.row", make("button", { onclick: resume }, "Resume"))] : [])],
      cancelled: () => [make("p.soft", "Stopped.")],
    }[status] ?? (() => (this.run.approvals.length ? [] : [make("p.row.soft", make("span.spinner"), "Working")]));
    this.#end.replaceChildren(...parts());
  }
}
