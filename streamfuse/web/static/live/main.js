// Follows the site's status, and shows the grid or the camera that the address names.

import { $, setLamp, setText } from "../common/dom.js";
import { repeat, requestJson } from "../common/requests.js";
import { onTokenEntered } from "../common/token.js";
import { addressed } from "../common/address.js";
import { openCamera } from "./camera-screen.js";
import { Camera } from "./camera.js";
import { openGrid, showSummary } from "./grid.js";

let listed = [];
let latest = { statuses: null, askedAt: 0 };
let screen = null;

function openScreen() {
  screen?.closing.abort();
  const closing = new AbortController();
  const chosen =
    listed.length === 1 ? listed[0] : listed.find(({ name }) => name === addressed("camera"));
  const cameras = (chosen ? [chosen] : listed).map((each) => new Camera(each, closing.signal));
  screen = { closing, cameras, isGrid: !chosen };
  $("#grid").hidden = Boolean(chosen);
  $("#camera").hidden = !chosen;
  $("#all").hidden = !chosen || listed.length === 1;
  $("#recording").hidden = true;
  const hasOwnName = chosen && chosen.name !== "camera";
  setText($("#heading"), hasOwnName ? chosen.name : "streamfuse");
  document.title = hasOwnName ? `${chosen.name} · streamfuse` : "streamfuse";
  scrollTo(0, 0);
  if (chosen) openCamera(cameras[0]);
  else openGrid(cameras);
  showStatuses();
}

function showStatuses() {
  const { statuses, askedAt } = latest;
  if (!screen) return setLamp($("#badge"), "No connection", "bad");
  for (const camera of screen.cameras) {
    camera.update(statuses?.find(({ name }) => name === camera.name) ?? null, askedAt);
  }
  if (screen.isGrid) showSummary(statuses);
}

const namesIn = (cameras) => JSON.stringify(cameras.map(({ name }) => name));

async function refresh() {
  const askedAt = performance.now();
  const statuses = await requestJson("cameras").then(
    ({ cameras }) => cameras,
    () => null,
  );
  if (askedAt < latest.askedAt) return;
  latest = { statuses, askedAt };
  if (!statuses || namesIn(statuses) === namesIn(listed)) return showStatuses();
  listed = statuses;
  openScreen();
}

onhashchange = () => screen && openScreen();
onTokenEntered(refresh);
repeat(new AbortController().signal, 0.8, refresh);
