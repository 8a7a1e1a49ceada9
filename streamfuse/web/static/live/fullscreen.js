// Full screen is a layout of the whole page, so that warnings and controls stay in it. That also
// serves phones and frames in which the browser's own full screen is not allowed.

import { $ } from "../common/dom.js";

const button = $("#fullscreen");

function layOut(isFull) {
  document.body.classList.toggle("full", isFull);
  button.ariaPressed = isFull;
}

export function setFullScreen(isFull) {
  layOut(isFull);
  if (isFull && document.fullscreenEnabled) document.documentElement.requestFullscreen();
  else if (document.fullscreenElement) document.exitFullscreen();
}

button.onclick = () => setFullScreen(button.ariaPressed !== "true");
document.onfullscreenchange = () => layOut(document.fullscreenElement !== null);
document.addEventListener("keydown", ({ key }) => key === "Escape" && setFullScreen(false));
