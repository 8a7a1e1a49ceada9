// Puts one camera's screen together from its parts.

import { $ } from "../common/dom.js";
import { clearMessage } from "../common/message.js";
import { ofAllTabs } from "../common/storage.js";
import { startControls } from "./controls.js";
import { startEvents } from "./events.js";
import { setFullScreen } from "./fullscreen.js";
import { Player } from "./player.js";
import { startStatus } from "./status.js";
import { startTemperature } from "./temperature.js";
import { Timeline } from "./timeline.js";
import { Viewer } from "./viewer.js";
import { Zones } from "./zones.js";

for (const panel of document.querySelectorAll("aside details")) {
  panel.open = JSON.parse(ofAllTabs.get(panel.id)) ?? panel.open;
  panel.addEventListener("toggle", () => ofAllTabs.set(panel.id, panel.open));
}

export function openCamera(camera) {
  const player = new Player(camera);
  const viewer = new Viewer(camera, player);
  const timeline = new Timeline(camera, player);
  const zones = new Zones(camera, viewer);
  startStatus(camera);
  startControls(camera, player);
  startTemperature(camera, viewer);
  startEvents(camera, {
    onNews: (events) => zones.lightUp(events),
    onChosen: (event) => timeline.playEvent(event),
  });
  camera.onClose(() => {
    setFullScreen(false);
    clearMessage();
    $("#event-picture").close();
  });
}
