// One key's view of one user, or of none, as the panels see it.
//
// Another user or key ends the scope and builds every panel anew. A late reply therefore has only detached elements to
// paint, and a button can only ever act on the user beside whose data it was drawn.

import { call } from "./api.js";

const MOST_VERSIONS = 1000;
const RIGHTS = ["read", "write", "admin"];

export class Scope {
  #ending = new AbortController();
  #listeners = { changed: [], erased: [] };
  #versions = null;
  signal = this.#ending.signal;

  constructor(caller, user) {
    this.caller = caller;
    this.user = user;
  }

  end() {
    this.#ending.abort();
  }

  /** Why the key cannot do what needs this right, or null if it can. */
  lacks(right, { forAllUsers = false } = {}) {
    const { rights, user_id, manage } = this.caller;
    if (right === "manage" && !manage) return "This needs a key with admin rights.";
    if (RIGHTS.indexOf(rights) < RIGHTS.indexOf(right)) return `This needs a key with ${right} rights.`;
    if (!user_id) return null;
    if (forAllUsers) return "This needs a key that is not bound to one user.";
    return right !== "read" && this.user && this.user !== user_id ? "This key is bound to another user." : null;
  }

  on(name, listener) {
    this.#listeners[name].push(listener);
  }

  async emit(name, detail) {
    await Promise.all(this.#listeners[name].map((listener) => listener(detail)));
  }

  /** Resolves once what is shown has been loaded again. */
  async changed() {
    this.#versions = null;
    if (!this.signal.aborted) await this.emit("changed");
  }

  get(path, params = {}, signal = this.signal) {
    return call("GET", path, { params: { user_id: this.user, ...params }, signal });
  }

  write(method, path, { params, body } = {}) {
    return this.thenReload(call(method, path, { params: { user_id: this.user, ...params }, body }));
  }

  /** Waits for the reload too, also after a failure, so that the button stays busy while what it shows is outdated. */
  async thenReload(writing) {
    try {
      return await writing;
    } finally {
      await this.changed();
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
