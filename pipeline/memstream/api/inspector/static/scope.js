// One user, as the panels see them.
//
// Choosing another user ends the scope and builds every panel anew. A late reply therefore has only detached
// elements to paint, and a button can only ever act on the user beside whose data it was drawn.

import { call } from "./api.js";

const MOST_VERSIONS = 1000;

export class Scope {
  #ending = new AbortController();
  #events = new EventTarget();
  #versions = null;
  signal = this.#ending.signal;
  asOf = null;

  constructor(user) {
    this.user = user;
  }

  end() {
    this.#ending.abort();
  }

  on(name, listener) {
    this.#events.addEventListener(name, (event) => listener(event.detail));
  }

  emit(name, detail) {
    this.#events.dispatchEvent(new CustomEvent(name, { detail }));
  }

  changed() {
    this.#versions = null;
    if (!this.signal.aborted) this.emit("changed");
  }

  travel(asOf) {
    this.asOf = asOf;
    this.emit("travelled");
  }

  get(path, params = {}, signal = this.signal) {
    return call("GET", path, { params: { user_id: this.user, ...params }, signal });
  }

  /** A write is never aborted. One that fails as out of date also shows that there is something new to read. */
  async write(method, path, { params, body } = {}) {
    try {
      return await call(method, path, { params: { user_id: this.user, ...params }, body });
    } finally {
      this.changed();
    }
  }

  /** The latest versions of all facts, newest first. The panels that need them share one call for each change. */
  versions() {
    this.#versions ??= this.get("log", { limit: MOST_VERSIONS }).then(
      (reply) => reply.versions,
      (error) => {
        this.#versions = null;
        throw error;
      },
    );
    return this.#versions;
  }
}
