// The panel's line to the service worker, which lets go of all tabs when that line ends.

const [ALIVE_MS, SILENT_MS] = [5000, 15_000];
const [AGAIN_MS, LINKING_MS] = [100, 10_000];

export class Worker extends EventTarget {
  /** As it has last reported. */
  now = { tabs: [] };
  #port;
  #talk = null;
  #unanswered = 0;

  constructor() {
    super();
    this.#connect();
    // Chrome ends a worker that has heard nothing for 30 s. A port to one that was just ending may never close.
    setInterval(() => {
      if (this.#port && (this.#unanswered += ALIVE_MS) > SILENT_MS) this.#reconnect();
      else this.post({ kind: "alive" });
    }, ALIVE_MS);
  }

  post(message) {
    this.#port?.postMessage(message);
  }

  /** Which conversation to link, and whether its agent may take the shared tabs now. */
  talk(settings, working) {
    const talk = { kind: "talk", settings, working };
    if (JSON.stringify(talk) !== JSON.stringify(this.#talk)) this.post((this.#talk = talk));
  }

  async linked(thread) {
    const deadline = AbortSignal.timeout(LINKING_MS);
    while (this.now.thread !== thread || this.now.state !== "linked") {
      if (deadline.aborted || (this.now.thread === thread && this.now.state === "refused")) {
        throw new Error("It is not sent, since this browser is not linked to the server.");
      }
      await new Promise((resolve) => {
        this.addEventListener("change", resolve, { once: true });
        deadline.onabort = resolve;
      });
    }
  }

  #connect() {
    this.#port = chrome.runtime.connect();
    this.#unanswered = 0;
    this.#port.onMessage.addListener((now) => {
      this.#unanswered = 0;
      if (now.tabs) this.#become(now);
    });
    this.#port.onDisconnect.addListener(() => {
      void chrome.runtime.lastError;
      this.#reconnect();
    });
    if (this.#talk) this.post(this.#talk);
  }

  #reconnect() {
    this.#port?.disconnect();
    this.#port = null;
    this.#become({ tabs: this.now.tabs });
    setTimeout(() => this.#connect(), AGAIN_MS);
  }

  #become(now) {
    this.now = now;
    this.dispatchEvent(new Event("change"));
  }
}
