// The WebSocket to the server, which comes back by itself unless it has been refused.

const PIECE = 250_000;
/** Begins each piece of a message but the last. */
const MORE = "+";
const [SOONEST_MS, LATEST_MS, THROTTLED_MS] = [250, 8000, 20_000];

export class Link {
  /** "linking", "linked" or "refused". */
  state = "linking";
  detail = "";
  #socket;
  #timer;
  #wait = SOONEST_MS;

  constructor({ url, token, agent, thread }, { onRequest, onChange }) {
    this.address = `${url.replace(/^http/, "ws")}/v1/link`;
    this.greeting = JSON.stringify({ token, agent, thread_id: thread });
    Object.assign(this, { onRequest, onChange, thread });
    this.#open();
  }

  send(message) {
    if (this.#socket.readyState !== WebSocket.OPEN) return;
    let text = JSON.stringify(message);
    while (text.length > PIECE) {
      const cut = PIECE - (text.codePointAt(PIECE - 1) > 0xffff);
      this.#socket.send(MORE + text.slice(0, cut));
      text = text.slice(cut);
    }
    this.#socket.send(text);
  }

  close() {
    clearTimeout(this.#timer);
    Object.assign(this.#socket, { onopen: null, onmessage: null, onclose: null }).close();
  }

  #open() {
    const socket = (this.#socket = new WebSocket(this.address));
    let [pieces, refusal] = ["", null];
    socket.onopen = () => socket.send(this.greeting);
    socket.onmessage = ({ data }) => {
      if (data.startsWith(MORE)) return void (pieces += data.slice(1));
      const message = JSON.parse(pieces + data);
      pieces = "";
      if (message.kind === "refused") refusal = message;
      else if (message.kind === "linked") this.#become("linked", "");
      else this.onRequest(message);
    };
    socket.onclose = () => {
      if (refusal && refusal.status < 500 && refusal.status !== 429) return this.#become("refused", refusal.detail);
      const unreached = "The server cannot be reached, or takes no WebSocket.";
      this.#wait = this.state === "linked" ? SOONEST_MS : Math.min(this.#wait * 2, LATEST_MS);
      this.#timer = setTimeout(() => this.#open(), refusal?.status === 429 ? THROTTLED_MS : this.#wait);
      this.#become("linking", refusal?.detail ?? (this.state === "linked" ? "The link has dropped." : unreached));
    };
  }

  #become(state, detail) {
    Object.assign(this, { state, detail });
    this.onChange();
  }
}
