// The pairs of points. Each has a `thermal` and a `visible` place in pixels, once it is finished.

export class Pairs {
  all = [];
  selected = null;
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  /** `rows` are [thermal x, y, visible x, y]. */
  load(rows) {
    this.all = rows.map((row) => ({ thermal: row.slice(0, 2), visible: row.slice(2) }));
    this.selected = null;
  }

  get rows() {
    return this.all.filter(isFinished).map(({ thermal, visible }) => [...thermal, ...visible]);
  }

  get unfinished() {
    return this.all.find((pair) => !isFinished(pair));
  }

  numberOf(pair) {
    return this.all.indexOf(pair) + 1;
  }

  /** Finishes the first pair that lacks this side, or else begins one. */
  add(side, place) {
    let pair = this.all.find((each) => !each[side]);
    if (!pair) this.all.push((pair = {}));
    this.move(pair, side, place);
  }

  move(pair, side, place) {
    pair[side] = place;
    this.select(pair);
  }

  select(pair) {
    this.selected = pair;
    this.#onChange();
  }

  remove(...pairs) {
    this.all = this.all.filter((pair) => !pairs.includes(pair));
    this.select(this.all.at(-1) ?? null);
  }
}

export const isFinished = (pair) => Boolean(pair.thermal && pair.visible);
