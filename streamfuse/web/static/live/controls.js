// Balance, colour and alignment, which hold for every viewer and the recording.

import { addressOf } from "../common/address.js";
import { $, onButtons, press, setText } from "../common/dom.js";
import { say } from "../common/message.js";
import { slider } from "../common/slider.js";
import { Commands } from "./commands.js";

const ALIGNMENTS = {
  off: ["Off", "The two pictures are laid edge to edge, because alignment is switched off."],
  searching: ["Searching", "The scene does not yet show how the two cameras line up."],
  registered: ["Lined up", "The cameras' pictures line up as they come, so thermal is not moved."],
  found: ["Found", "Thermal was lined up from the scene. Save keeps that for the next start."],
  rig: ["Saved", "Thermal is placed by the saved alignment, which is called a rig."],
  followed: [
    "Followed",
    "A camera has moved or zoomed since the alignment was saved, and thermal has followed it.",
  ],
  nudged: ["Not saved", "Thermal was moved by hand. Save keeps that for the next start."],
};

let onBalance;
const setBalance = slider($("#balance"), (balance) => onBalance(balance));

const showBalance = (balance) => setText($("#balance-value"), `Balance ${balance.toFixed(2)}`);

export function startControls(camera, player) {
  const commands = new Commands(camera);
  let known = null;

  function send(command, onDone) {
    player.stop(); // The effect shows only on the live picture.
    commands.send(command, onDone);
  }

  onBalance = (balance) => {
    showBalance(balance);
    send({ balance });
  };
  onButtons($("#colours"), (button) => send({ colour: button.value }));
  onButtons($("#nudges"), (button) => send({ nudge: nudgeOf(button) }));
  $("#match-points").href = `align.html${addressOf(camera.name)}`;
  $("#undo").onclick = () => send({ rig: "undo" });
  $("#reset").onclick = () => send({ rig: "reset" });
  $("#save").onclick = () =>
    send({ rig: "save" }, ({ alignment }) => say(`Saved to ${alignment.file}`));

  camera.onStatus((status, askedAt) => {
    if (!commands.areKnownAt(askedAt)) return;
    known = camera.isRunning ? status : known;
    showAlignment(status?.alignment);
    press($("#colours"), known?.colour);
    if (!known) return;
    setBalance(known.balance);
    showBalance(known.balance);
  });
}

function nudgeOf(button) {
  const steps = (name) => Number(button.dataset[name] ?? 0) * ($("#coarse").checked ? 10 : 1);
  return {
    x: steps("x"),
    y: steps("y"),
    scale: 1.005 ** steps("scale"),
    degrees: 0.1 * steps("degrees"),
  };
}

function showAlignment(alignment) {
  const key = alignment?.state === "rig" && alignment.unsaved ? "followed" : alignment?.state;
  const [state, meaning] = ALIGNMENTS[key] ?? [key ?? "", ""];
  setText($("#alignment"), state);
  setText($("#alignment-meaning"), meaning);
  $("#save").disabled = !alignment?.unsaved;
  $("#undo").disabled = $("#reset").disabled = !alignment?.nudged;
}
