// Every camera as a small picture with its state.

import { $, fromTemplate, paint, setItems, setLamp, setText } from "../common/dom.js";
import { addressOf } from "../common/address.js";
import { Freshness } from "./freshness.js";
import { happening, recordingLamp, stateLamp } from "./words.js";

/** Small pictures cost the server little, but a large site must not starve its own fusion. */
const PICTURES_A_SECOND = 20;

export function openGrid(cameras) {
  const grid = $("#grid");
  const columns = cameras.length === 3 ? 2 : Math.min(Math.ceil(Math.sqrt(cameras.length)), 5);
  grid.style.setProperty("--columns", columns);
  grid.style.setProperty("--rows", Math.ceil(cameras.length / columns));
  const pause = Math.min(Math.max(cameras.length / PICTURES_A_SECOND, 0.2), 1);
  grid.replaceChildren(...cameras.map((camera) => tileOf(camera, pause)));
}

export function showSummary(statuses) {
  if (!statuses) return setLamp($("#badge"), "No connection", "bad");
  const unwell = statuses.filter(({ healthy }) => !healthy).length;
  const attention = `${unwell} of ${statuses.length} need${unwell === 1 ? "s" : ""} attention`;
  if (unwell) setLamp($("#badge"), attention, "warn");
  else setLamp($("#badge"), `All ${statuses.length} are live`, "good");
}

function tileOf(camera, pause) {
  const tile = fromTemplate("#tile");
  const freshness = new Freshness();
  let lastNumber = null;
  tile.href = addressOf(camera.name);
  setText($(".name", tile), camera.name);

  function showState() {
    const { status } = camera;
    const recording = recordingLamp(status);
    tile.dataset.link = status?.state === "stopped" ? "stalled" : freshness.link;
    setLamp($(".state", tile), ...stateLamp(status, freshness.link));
    $(".recording", tile).hidden = !recording;
    if (recording) setLamp($(".recording", tile), ...recording);
    setText($(".problem", tile), status?.problems.join(" ") ?? "");
    if (!status) setItems($(".happening", tile), []);
  }

  camera.onStatus(showState);
  camera.repeat(0.25, showState);
  camera.follow("events", ({ events }) => setItems($(".happening", tile), happening(events)));
  camera.repeat(pause, async () => {
    if (!camera.isRunning) return;
    const askedAt = performance.now();
    const query = { width: tile.clientWidth * devicePixelRatio > 400 ? 640 : 320 };
    const { picture, headers } = await camera.picture("frame.jpg", { query, seconds: 2 });
    paint($("canvas", tile), picture);
    picture.close();
    if (headers.get("X-Frame") !== lastNumber) freshness.shown(askedAt);
    lastNumber = headers.get("X-Frame");
  });
  return tile;
}
