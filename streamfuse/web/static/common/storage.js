// What the page remembers. A frame inside another site may be denied storage, and then forgets.

class Memory {
  #area;
  #values = new Map();

  constructor(area) {
    this.#area = area;
  }

  get(name) {
    try {
      return this.#area().getItem(key(name));
    } catch {
      return this.#values.get(name) ?? null;
    }
  }

  set(name, value) {
    try {
      if (value === null) this.#area().removeItem(key(name));
      else this.#area().setItem(key(name), value);
    } catch {
      this.#values.set(name, value);
    }
  }
}

// Several servers may stand behind one proxy, each under its own path.
const key = (name) => `${new URL(".", location).pathname}${name}`;

export const ofThisTab = new Memory(() => sessionStorage);
export const ofAllTabs = new Memory(() => localStorage);
