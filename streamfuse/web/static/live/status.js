// A camera's problems, lamps and figures. Without a fresh status, none of them claims anything.

import { $, setItems, setLamp, setText } from "../common/dom.js";
import { recordingLamp } from "./words.js";

const UNKNOWN = "–";
const SOURCE_TONES = { live: "good", connecting: "warn" };

const milliseconds = (seconds) => (seconds == null ? UNKNOWN : `${Math.round(1000 * seconds)} ms`);

export function startStatus(camera) {
  camera.onStatus((status) => {
    const recording = recordingLamp(status);
    $("#recording").hidden = !recording;
    if (recording) setLamp($("#recording"), ...recording);
    setItems($("#problems"), status?.problems ?? ["There is no connection to the server."]);
    setText($("#fps"), status?.fps?.toFixed(1) ?? UNKNOWN);
    setText($("#delay"), milliseconds(status?.delay));
    setText($("#skew"), milliseconds(status?.skew));
    setText($("#dropped"), status?.dropped?.toLocaleString() ?? UNKNOWN);
    for (const role of ["thermal", "visible"]) showSource(role, status?.cameras?.[role]);
  });
}

function showSource(role, source) {
  const facts = source?.up ? `${source.size.join("×")} · ${Math.round(source.fps)} fps` : null;
  setText($(`#${role}`), facts ?? source?.state ?? UNKNOWN);
  $(`#${role}`).title = source?.name ?? "";
  $(`#${role}-lamp`).dataset.tone = source ? (SOURCE_TONES[source.state] ?? "bad") : "";
}
