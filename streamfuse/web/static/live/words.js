// States, events and times in the words that a user reads. A lamp is [text, tone].

const KINDS = { warm: "Warm object", person: "Person", vehicle: "Vehicle", hot: "Hot spot" };
const WHOLE_PICTURE = "all";

export function stateLamp(status, link) {
  if (status?.state === "stopped") return ["Stopped", "bad"];
  if (link === "playback") return status ? ["Playback", "past"] : ["No connection", "bad"];
  if (link === "stalled") return ["Not live", "bad"];
  if (link === "connecting") return ["Connecting", ""];
  return status?.healthy ? ["Live", "good"] : ["Attention", "warn"];
}

/** Null if nothing is known of a recording. */
export function recordingLamp(status) {
  if (status?.state === "stopped" && status.can.playback) return ["Not recording", "bad"];
  const recorder = status?.sinks?.record;
  if (!recorder) return null;
  return recorder.up ? ["Recording", "good"] : ["Recording fault", "bad"];
}

export function degrees({ celsius, unit }) {
  return unit === "F" ? `${(celsius * 1.8 + 32).toFixed(1)} °F` : `${celsius.toFixed(1)} °C`;
}

export function eventTitle(event) {
  const { kind, zone, celsius } = event;
  const what = (KINDS[kind] ?? kind) + (typeof celsius === "number" ? `, ${degrees(event)}` : "");
  return zone === WHOLE_PICTURE ? what : `${what} · ${zone}`;
}

/** One line for each kind and zone in which something is going on. */
export function happening(events) {
  return [...new Set(events.filter((event) => event.ongoing).map(eventTitle))].slice(0, 4);
}

export function lengthText(seconds) {
  if (seconds < 90) return `${Math.max(Math.round(seconds), 1)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

function formatter(options) {
  const format = new Intl.DateTimeFormat(undefined, options);
  return (time) => format.format(1000 * time);
}

const DAY = { day: "numeric", month: "short" };
const MINUTE = { hour: "numeric", minute: "2-digit" };
export const dayText = formatter(DAY);
export const minuteText = formatter(MINUTE);
export const secondText = formatter({ ...MINUTE, second: "2-digit" });
export const timeText = formatter({ ...DAY, ...MINUTE, second: "2-digit" });

export const secondsEastOfUtc = (time) => -60 * new Date(1000 * time).getTimezoneOffset();

const isoText = (time) => new Date(1000 * time).toISOString().slice(0, 19);
export const fileTime = (time) => `${isoText(time).replace("T", "_").replaceAll(":", "-")}Z`;

/** To and from the value of a datetime-local input. */
export const fieldValue = (time) => isoText(time + secondsEastOfUtc(time));
export const fieldTime = (value) => new Date(value).getTime() / 1000;
