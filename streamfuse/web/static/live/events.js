// A camera's latest events, as a list with snapshots and as labels on the picture.

import { $, fromTemplate, paint, setItems, setText } from "../common/dom.js";
import { sayFailure } from "../common/message.js";
import { eventTitle, happening, lengthText, timeText } from "./words.js";

const PAGE = 25;
const MOST = 500;
const THUMBNAIL_WIDTH = 160;
const list = $("#events");

const snapshotOf = (camera, event) => camera.picture(`events/${encodeURIComponent(event.id)}.jpg`);

/** `onChosen` plays an event, and says whether there was footage of it. */
export function startEvents(camera, { onNews, onChosen }) {
  let limit = PAGE;
  let rows = new Map();

  function show({ events }) {
    rows = new Map(events.map((event) => [event.id, updated(rows.get(event.id), event)]));
    const items = [...rows.values()].map(({ item }) => item);
    // Rows that stay are not moved, so that a press or the focus on one is not lost.
    for (const item of [...list.children]) if (!items.includes(item)) item.remove();
    items.forEach(
      (item, at) => item === list.children[at] || list.insertBefore(item, list.children[at]),
    );
    $("#no-events").hidden = events.length > 0;
    $("#older-events").hidden = events.length < limit || limit >= MOST;
    setItems($("#happening"), happening(events));
    onNews(events);
  }

  function updated(row, event) {
    const item = row?.item ?? fromTemplate("#event");
    item.classList.toggle("ongoing", event.ongoing);
    setText($("b", item), eventTitle(event));
    const length = event.ongoing ? "now" : lengthText(event.end - event.start);
    setText($("small", item), `${timeText(event.start)} · ${length}`);
    $("button", item).onclick = () => choose(event).catch(sayFailure);
    return Object.assign(row ?? { item }, { event });
  }

  async function choose(event) {
    if (await onChosen(event)) return;
    const { picture } = await snapshotOf(camera, event);
    paint($("#event-picture canvas"), picture);
    picture.close();
    setText(
      $("#event-picture span"),
      `${eventTitle(event)}, ${timeText(event.best)}. It was not recorded.`,
    );
    $("#event-picture").showModal();
  }

  show({ events: [] });
  $("#older-events").onclick = () => (limit += PAGE);
  camera.onStatus((status) => {
    if (status) $("#events-panel").hidden = !status.can.events;
    // Without the server, nothing is known to be going on.
    else show({ events: [...rows.values()].map(({ event }) => ({ ...event, ongoing: false })) });
  });
  camera.follow("events", show, () => ({ limit }));
  // One snapshot at a time leaves the browser's few connections to the live picture.
  camera.repeat(0.05, async () => {
    const row = [...rows.values()].find(({ event, pictured }) => pictured !== event.best);
    if (row && $("#events-panel").open) await drawThumbnail(camera, row);
  });
}

async function drawThumbnail(camera, row) {
  const { event, item } = row;
  try {
    const { picture } = await snapshotOf(camera, event);
    const canvas = $("canvas", item);
    canvas.width = THUMBNAIL_WIDTH;
    canvas.height = (THUMBNAIL_WIDTH * picture.height) / picture.width;
    canvas.getContext("2d").drawImage(picture, 0, 0, canvas.width, canvas.height);
    picture.close();
  } catch (error) {
    if (error.status !== 404) throw error;
  }
  row.pictured = event.best;
}
