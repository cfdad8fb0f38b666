// <taikit-slot name> shows the app that the viewer has placed there, and otherwise its own children.
// <taikit-app app> shows one app. Each owns a sealed frame, and makes that frame's calls as the viewer.
(() => {
  "use strict";
  if (customElements.get("taikit-slot")) return;

  const API = new URL("..", document.currentScript.src);
  const SCHEME = matchMedia("(prefers-color-scheme: dark)");
  const BUSY_SECONDS = 1, IDLE_SECONDS = 30, BATCH = 200;
  const pause = seconds => new Promise(resolve => setTimeout(resolve, seconds * 1000));

  // With no token, the login cookie is used, which works on taikit's own origin.
  async function request(token, path, body) {
    const secret = typeof token === "function" ? await token() : token;
    const headers = { ...secret && { Authorization: `Bearer ${secret}` }, ...body && { "Content-Type": "application/json" } };
    const reply = await fetch(new URL(path, API), { method: body ? "POST" : "GET", headers, body });
    const text = await reply.text();
    const isJson = reply.headers.get("Content-Type")?.includes("json");
    if (!reply.ok) throw Object.assign(new Error(isJson ? JSON.parse(text).error : reply.statusText), { status: reply.status });
    return { text, data: isJson ? JSON.parse(text).data : null };
  }

  // The slots of a page ask together.
  const batches = new Map();
  function placementOf(slot) {
    const { token } = slot;
    let batch = batches.get(token);
    if (!batch || batch.slots.length === BATCH) {
      batches.set(token, batch = { slots: [] });
      batch.reply = pause(0).then(() => {
        if (batches.get(token) === batch) batches.delete(token);
        const slots = batch.slots.filter(each => each.reported !== each.name)
          .map(each => ({ id: each.reported = each.name, label: each.getAttribute("label") ?? each.name }));
        if (slots.length) request(token, "slots", JSON.stringify({ slots })).catch(() => {});
        return request(token, `apps/placements?slots=${encodeURIComponent(batch.slots.map(each => each.name).join())}`);
      });
    }
    batch.slots.push(slot);
    return batch.reply.then(({ data }) => data.find(placement => placement.slot === slot.name));
  }

  class AppElement extends HTMLElement {
    static observedAttributes = ["app", "name", "props", "token"];
    #token; #frame; #shown; #surface; #timer;
    #round = 0;
    #fallback = document.createElement("slot");
    #problem = document.createElement("p");
    #redraw = () => requestAnimationFrame(() => this.#draw());
    #listener = event => event.source === this.#frame?.contentWindow && this.#heard(event.data);

    constructor() {
      super();
      this.#problem.part = "status";
      this.#problem.role = "status";
      this.#problem.hidden = true;
      this.attachShadow({ mode: "open" }).append(this.#problem, this.#fallback);
    }

    get token() { return this.#token ?? this.getAttribute("token"); }
    set token(value) { this.#token = value; this.refresh(); }

    connectedCallback() {
      // A page may have set these before this script ran.
      for (const name of ["token", "props"].filter(name => Object.hasOwn(this, name))) {
        const value = this[name];
        delete this[name];
        this[name] = value;
      }
      this.style.display ||= this.hidden ? "" : "block";
      addEventListener("message", this.#listener);
      SCHEME.addEventListener("change", this.#redraw);
      this.refresh();
    }

    disconnectedCallback() {
      SCHEME.removeEventListener("change", this.#redraw);
      removeEventListener("message", this.#listener);
      this.refresh();
    }

    attributeChangedCallback() { this.refresh(); }

    async refresh() {
      const round = ++this.#round, isLatest = () => round === this.#round && this.isConnected;
      clearTimeout(this.#timer);
      await null;
      if (!isLatest()) return;
      let seconds = Number(this.getAttribute("refresh") ?? IDLE_SECONDS);
      try {
        const id = await this.appId();
        const surface = id && await request(this.token, `apps/${encodeURIComponent(id)}/open?pending=1`);
        if (isLatest()) await this.#show(surface, isLatest);
        if (surface?.data.kind === "pending") seconds = 3 * BUSY_SECONDS;
      } catch (error) {
        // What may no longer be seen goes. Through an outage it stays, under a word that it is stale.
        if (isLatest() && [401, 403, 404].includes(error.status)) await this.#show(null);
        if (isLatest()) this.#say(error.message, "error");
      }
      if (isLatest() && seconds > 0) this.#later(Math.max(seconds, BUSY_SECONDS));
    }

    async appId() { return this.getAttribute("app"); }

    #later(seconds) {
      this.#timer = setTimeout(() => document.hidden ? this.#later(BUSY_SECONDS) : this.refresh(), seconds * 1000);
    }

    #say(text, state) {
      this.#problem.textContent = text ?? "";
      this.#problem.hidden = !text;
      this.dataset.state = state;
    }

    async #show(surface, isLatest) {
      const { kind, id, name, bundle, reason } = surface?.data ?? {};
      const address = kind === "ready" ? `apps/${id}/bundle/${bundle}` : undefined;
      if (address !== this.#shown?.address) {
        const frame = address && await this.#framed(address, name);
        if (address && !isLatest()) return;
        this.#frame?.remove();
        [this.#frame, this.#shown] = [frame, { address, id }];
        if (frame) this.shadowRoot.append(frame);
      }
      this.#surface = surface;
      this.#fallback.hidden = Boolean(address);
      this.#say(reason && `${name}: ${reason}`, kind ?? "empty");
      this.#draw();
    }

    async #framed(address, title) {
      const frame = Object.assign(document.createElement("iframe"), { title, part: "frame" });
      frame.setAttribute("sandbox", "allow-scripts allow-forms");
      frame.style.cssText = "display: block; width: 100%; height: 0; border: 0";
      // A frame cannot send a header, so with a token it is given the document.
      if (this.token) frame.srcdoc = (await request(this.token, address)).text;
      else frame.src = new URL(address, API);
      return frame;
    }

    #draw() {
      if (!this.#frame) return;
      const { color, fontFamily: font } = getComputedStyle(this);
      const canvas = new OffscreenCanvas(1, 1).getContext("2d");
      canvas.fillStyle = color;
      canvas.fillRect(0, 0, 1, 1);
      const scheme = this.#frame.style.colorScheme = canvas.getImageData(0, 0, 1, 1).data[1] > 127 ? "dark" : "light";
      this.#frame.contentWindow?.postMessage({ type: "surface", text: this.#surface.text, scheme, font }, "*");
    }

    #heard(message) {
      if (message.type === "ready") this.#draw();
      if (message.type === "height") this.#frame.style.height = `${Number(message.height)}px`;
      if (message.type === "link" && /^https?:\/\//i.test(message.url)) open(message.url, "_blank", "noopener,noreferrer");
      if (message.type === "call") this.#call(message, this.#frame);
    }

    async #call({ id, body }, frame) {
      const tell = text => frame.contentWindow?.postMessage({ type: "outcome", id, text }, "*");
      try {
        let reply = await request(this.token, `apps/${this.#shown.id}/call`, String(body));
        if (reply.data.status === "pending-approval") {
          tell(reply.text);
          reply = await this.#decided(reply.data.approvalId, frame);
        }
        if (!reply) return;
        tell(reply.text);
        this.dispatchEvent(new CustomEvent("taikit-call", { bubbles: true, detail: reply.data.outcome ?? reply.data }));
        this.refresh();
      } catch (error) {
        tell(JSON.stringify({ error: error.status ? error.message : "no answer came, so it may or may not have happened" }));
      }
    }

    async #decided(approvalId, frame) {
      for (let seconds = BUSY_SECONDS / 2; frame.isConnected; seconds = Math.min(seconds * 1.2, 5)) {
        await pause(seconds);
        const reply = await request(this.token, `approvals/${approvalId}?skipImpact=1`).catch(error => {
          if ([401, 403, 404].includes(error.status)) throw error;
        });
        if (reply && reply.data.state !== "pending") return reply;
      }
    }
  }

  class SlotElement extends AppElement {
    #props; #sent;

    get name() { return this.getAttribute("name"); }
    set name(value) { this.setAttribute("name", value); }

    get props() { return this.#props ?? JSON.parse(this.getAttribute("props")); }
    set props(value) { this.#props = value; this.refresh(); }

    async appId() {
      const placement = this.name && await placementOf(this);
      const body = JSON.stringify({ props: this.props });
      if (placement?.takesProps && this.props && this.#sent !== placement.app + body) {
        await request(this.token, `apps/${placement.app}/props`, body);
        this.#sent = placement.app + body;
      }
      return placement?.app;
    }
  }

  customElements.define("taikit-app", AppElement);
  customElements.define("taikit-slot", SlotElement);
})();
