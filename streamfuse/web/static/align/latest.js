// Fetches one thing at a time, and skips what was wanted only in between, as a slider is dragged.

/** Returns a function that takes what is wanted now. `load` brings a change into `figure`. */
export function keepingUp(figure, load) {
  let wanted, loaded;
  return async (value) => {
    wanted = JSON.stringify(value);
    if (figure.ariaBusy) return;
    figure.ariaBusy = true;
    try {
      while (loaded !== wanted) await load(JSON.parse((loaded = wanted)), () => loaded === wanted);
    } finally {
      figure.ariaBusy = null;
    }
  };
}
