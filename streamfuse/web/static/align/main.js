// Alignment by hand: for `streamfuse align --web`, and for a live camera that the address names.

import { addressOf, addressed } from "../common/address.js";
import { $, element, onButtons, press, setLamp, setText } from "../common/dom.js";
import { say, sayFailure } from "../common/message.js";
import { requestJson, requestPicture } from "../common/requests.js";
import { onTokenEntered } from "../common/token.js";
import { keepingUp } from "./latest.js";
import { Pairs, isFinished } from "./pairs.js";
import { Pane, showPicture } from "./pane.js";
import { Timing } from "./timing.js";

const camera = addressed("camera");
const base = camera === null ? "align/" : `cameras/${encodeURIComponent(camera)}/align/`;
const PATIENCE = { seconds: 120 };

const pairs = new Pairs(show);
const timing = new Timing(show);
const panes = { thermal: new Pane("thermal", pairs), visible: new Pane("visible", pairs) };
let view = "outlines";
let takes = 0;
let isPreviewed = false;

const choice = () => ({
  points: pairs.rows,
  time: timing.time,
  offset: timing.offset,
  drift: timing.drift,
});

function sourcePicture(side) {
  const { figure } = panes[side];
  return keepingUp(figure, async ({ body }) => {
    const name = side === "thermal" ? "Thermal" : "Visible";
    let problem = null;
    try {
      showPicture(
        figure,
        (await requestPicture(`${base}${side}.jpg`, { body, ...PATIENCE })).picture,
      );
    } catch (error) {
      problem = error.message;
    }
    figure.classList.toggle("missing", problem !== null);
    setText($("figcaption", figure), problem ?? name);
  });
}

const [wantThermal, wantVisible] = ["thermal", "visible"].map(sourcePicture);

const wantPreview = keepingUp($("#preview"), async ({ body }, isStillWanted) => {
  let verdict = ["", ""];
  isPreviewed = false;
  showButtons();
  try {
    if (body.points.length < 2) verdict = ["The preview appears after two pairs of points.", ""];
    else
      showPicture(
        $("#preview"),
        (await requestPicture(`${base}preview.jpg`, { body, ...PATIENCE })).picture,
      );
  } catch (error) {
    verdict = [error.message, "bad"];
  }
  setLamp($("#no-preview"), ...verdict);
  isPreviewed = isStillWanted() && !verdict[0];
  showButtons();
});

function show() {
  const { points, time, ...clocks } = choice();
  for (const pane of Object.values(panes)) pane.draw();
  $("#pairs").replaceChildren(...pairs.all.map(buttonOf));
  setText($("#advice"), advice());
  wantThermal({ takes, body: { time, ...clocks } });
  wantVisible({ takes, body: { time } });
  wantPreview({ takes, body: { ...choice(), view } });
  showButtons();
}

function showButtons() {
  $("#save").disabled = !isPreviewed || Boolean(pairs.unfinished);
  $("#measure").disabled = !isPreviewed;
  $("#remove").disabled = !pairs.selected;
  $("#clear").disabled = !pairs.all.length;
}

function buttonOf(pair) {
  const className = isFinished(pair) ? "" : "unfinished";
  const properties = {
    className,
    ariaPressed: pair === pairs.selected,
    onclick: () => pairs.select(pair),
  };
  return element("button", properties, pairs.numberOf(pair));
}

function advice() {
  const { unfinished, all } = pairs;
  if (unfinished) {
    const side = unfinished.thermal ? "visible" : "thermal";
    return `Now click the same place in the ${side} picture, to finish point ${pairs.numberOf(unfinished)}.`;
  }
  if (!all.length)
    return "Click a place that both cameras see, in one picture and then in the other.";
  if (all.length < 4)
    return "Add points far apart, at the distance that matters most. Four to eight are best.";
  return "Check the preview, and save. Drag a point, or use the arrow keys, to correct it.";
}

function showOnly(text, canRetry = false) {
  setText($("#waiting-for"), text);
  $("#retry").hidden = !canRetry;
  [$("#waiting").hidden, $("#matching").hidden] = [false, true];
}

async function start() {
  showOnly(camera === null ? "Reading the pictures…" : "Watching the cameras for a few seconds…");
  let sources;
  try {
    sources = await requestJson(`${base}start`, { body: {}, ...PATIENCE });
  } catch (error) {
    return showOnly(error.message, true);
  }
  [$("#waiting").hidden, $("#matching").hidden] = [true, false];
  const sizes = [sources.ir_size, sources.vis_size];
  const hasOtherSizes = String(sizes) !== String([panes.thermal.size, panes.visible.size]);
  [panes.thermal.size, panes.visible.size] = sizes;
  if (hasOtherSizes) pairs.load(sources.points);
  takes += 1;
  timing.open(sources);
}

/** The button is off while its request runs. */
function onRequestButton(button, action) {
  button.onclick = async () => {
    button.disabled = true;
    await action().catch(sayFailure);
    showButtons();
  };
}

onRequestButton($("#measure"), async () => {
  say("Comparing the movement in the two pictures…");
  timing.set(await requestJson(`${base}offset`, { body: choice(), ...PATIENCE }));
  say(`The offset is ${timing.offset} s.`);
});
onRequestButton($("#save"), async () => {
  const { file } = await requestJson(`${base}save`, { body: choice(), ...PATIENCE });
  const next =
    camera === null
      ? "Pass it to other commands with --rig. You can close this page."
      : "The live picture uses it now.";
  showOnly(`Saved to ${file}. ${next}`);
  $("#save").hidden = true;
});
onButtons($("#views"), (button) => {
  press($("#views"), (view = button.value));
  show();
});
$("#remove").onclick = () => pairs.remove(pairs.selected);
$("#clear").onclick = () => pairs.remove(...pairs.all);
$("#retry").onclick = $("#retake").onclick = start;
if (camera !== null) {
  Object.assign($("#leave"), { hidden: false, href: `./${addressOf(camera)}` });
  $("#retake").hidden = false;
  setText($("#heading"), `Match points · ${camera}`);
}
onTokenEntered(start);
start();
