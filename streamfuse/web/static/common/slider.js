// A range input that a finger can scroll past without moving it.

const DECIDING_PIXELS = 8;

/** Calls `change` with each value that the user means. Returns a function that sets the value. */
export function slider(input, change) {
  let touch = null;
  let settled = input.value;

  function settle() {
    if (touch?.gesture === "scroll") input.value = settled;
    else if (touch?.gesture !== "undecided" && input.value !== settled) {
      settled = input.value;
      change(input.valueAsNumber);
    }
  }

  const listen = (type, action) => input.addEventListener(type, action, { passive: true });
  listen("input", settle);
  listen("pointerdown", ({ pointerType, clientX, clientY }) => {
    touch = pointerType === "mouse" ? null : { clientX, clientY, gesture: "undecided" };
  });
  listen("pointermove", ({ clientX, clientY }) => {
    if (touch?.gesture !== "undecided") return;
    const [across, down] = [Math.abs(clientX - touch.clientX), Math.abs(clientY - touch.clientY)];
    if (Math.max(across, down) > DECIDING_PIXELS)
      touch.gesture = across > down ? "slide" : "scroll";
    settle();
  });
  listen("pointercancel", () => {
    if (touch) touch.gesture = "scroll";
    settle();
  });
  for (const type of ["touchend", "touchcancel", "keydown"]) {
    listen(type, () => {
      if (touch?.gesture === "undecided") touch.gesture = "tap";
      settle();
      touch = null;
    });
  }

  return (value) => {
    if (touch || input.matches(":active")) return;
    input.value = value;
    settled = input.value;
  };
}
