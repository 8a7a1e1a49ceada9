// The large picture: which view it shows, whether it is live, and its snapshot.

import { $, onButtons, paint, press, saveFile, setLamp, setText } from "../common/dom.js";
import { say } from "../common/message.js";
import { addressed, setAddress } from "../common/address.js";
import { Freshness } from "./freshness.js";
import { drawWipe, onWipe } from "./wipe.js";
import { fileTime, stateLamp } from "./words.js";

const screen = $("#camera");
const canvas = $("#picture");
const video = $("#video");
const VIEWS = [...$("#views").children].map((button) => button.value);

export class Viewer {
  view;
  #camera;
  #player;
  #freshness = new Freshness();
  #lastNumber = 0;
  #shown = null;

  constructor(camera, player) {
    this.#camera = camera;
    this.#player = player;
    canvas.getContext("2d").reset();
    this.#setView(VIEWS.includes(addressed("view")) ? addressed("view") : "fused");
    onButtons($("#views"), (button) => this.choose(button.value));
    onWipe(() => this.#draw());
    $("#snapshot").onclick = () => this.#saveSnapshot();
    video.onresize = () => this.#showState();
    player.onChange(() => {
      this.#freshness = new Freshness();
      this.#showState();
    });
    camera.onStatus(() => this.#showState());
    camera.repeat(0.25, () => this.#showState());
    camera.repeat(0, () => (player.isActive ? player.stopped : this.#fetchPicture()));
    camera.onClose(() => this.#shown?.picture.close());
  }

  get link() {
    return this.#player.isActive ? "playback" : this.#freshness.link;
  }

  choose(view) {
    this.#player.stop();
    this.#setView(view);
    setAddress("view", view === "fused" ? null : view);
  }

  #setView(view) {
    this.view = view;
    press($("#views"), view);
  }

  async #fetchPicture() {
    const [view, askedAt] = [this.view, performance.now()];
    const query = { view, after: this.#lastNumber };
    const { picture, headers } = await this.#camera.picture("frame.jpg", { query });
    this.#lastNumber = headers.get("X-Frame");
    this.#shown?.picture.close();
    this.#shown = { picture, view };
    this.#freshness.shown(askedAt);
    this.#draw();
    this.#showState();
  }

  #draw() {
    if (this.#shown?.view === "wipe") drawWipe(canvas, this.#shown.picture);
    else if (this.#shown) paint(canvas, this.#shown.picture);
  }

  #showState() {
    const { link } = this;
    const { status } = this.#camera;
    const view = link === "playback" ? "fused" : (this.#shown?.view ?? this.view);
    const isVideo = link === "playback" && video.videoWidth;
    const shape = isVideo ? video.videoWidth / video.videoHeight : canvas.width / canvas.height;
    screen.style.setProperty("--shape", shape);
    Object.assign(screen.dataset, {
      link,
      view,
      layout: view === "fused" ? status?.layout : "fused",
    });
    $("#wiping").hidden = view !== "wipe";
    setLamp($("#badge"), ...stateLamp(status, link));
    const lost = `No picture for ${Math.round(this.#freshness.age)} s. Reconnecting…`;
    const why = link === "stalled" ? lost : "Connecting…";
    setText($("#stalled-for"), status?.state === "stopped" ? "This camera is stopped." : why);
  }

  #saveSnapshot() {
    const isPast = this.link === "playback";
    // An old picture must not get today's time.
    if (isPast ? video.readyState < video.HAVE_CURRENT_DATA : this.link !== "live") {
      return say("There is no current picture to save.", "bad");
    }
    if (isPast) {
      Object.assign(canvas, { width: video.videoWidth, height: video.videoHeight });
      canvas.getContext("2d").drawImage(video, 0, 0);
    }
    const name = `${this.#camera.name}_${fileTime(isPast ? this.#player.time : this.#camera.now)}.jpg`;
    canvas.toBlob((content) => saveFile(content, name), "image/jpeg", 0.95);
  }
}
