// One line that answers what the user has just done, and then clears.

import { element } from "./dom.js";
import { RequestError } from "./requests.js";

const SECONDS = 6;
const line = element("p", { id: "note", role: "status" });
let timer;
document.body.append(line);

export function say(text, tone = "good") {
  line.textContent = text;
  line.dataset.tone = tone;
  clearTimeout(timer);
  timer = setTimeout(clearMessage, 1000 * SECONDS);
}

export function clearMessage() {
  line.replaceChildren();
}

export function sayFailure(error) {
  if (error instanceof RequestError) say(error.message, "bad");
  else if (error.name !== "AbortError") throw error;
}
