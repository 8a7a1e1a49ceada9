const STALL_MS = 2500;
const RETRY_MS = 500;
const REQUEST_MS = 4000;

const $ = (id) => document.getElementById(id);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const canvas = $("picture");
let view = "fused";
let shownAt = null;
let status = null;

// The token leaves the address bar at once, and travels in a header from then on.
const given = new URLSearchParams(location.search).get("token");
if (given) {
  localStorage.setItem("token", given);
  history.replaceState(null, "", location.pathname);
}

async function request(path, options = {}) {
  const token = localStorage.getItem("token");
  const response = await fetch(path, {
    ...options,
    headers: { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) },
    signal: AbortSignal.timeout(REQUEST_MS),
  });
  $("login").hidden = response.status !== 401;
  if (!response.ok) throw new Error(await response.text());
  return response;
}

async function showPictures() {
  for (let after = 0; ; ) {
    try {
      if (document.hidden) throw new Error("Nobody is looking.");
      const [asked, askedAt] = [view, performance.now()];
      const response = await request(`frame.jpg?view=${asked}&after=${after}`);
      const picture = await createImageBitmap(await response.blob());
      after = response.headers.get("X-Frame");
      draw(picture, asked);
      picture.close();
      // The picture is no older than the request, however long it was on its way.
      shownAt = askedAt;
      showLink();
    } catch {
      await sleep(RETRY_MS);
    }
  }
}

function draw(picture, kind) {
  const width = kind === "wipe" ? picture.width / 2 : picture.width;
  const height = picture.height;
  if (canvas.width !== width || canvas.height !== height) {
    Object.assign(canvas, { width, height });
    $("stage").style.setProperty("--shape", width / height);
  }
  const context = canvas.getContext("2d");
  context.drawImage(picture, 0, 0);
  if (kind === "wipe") {
    const edge = Math.round($("wipe").value * width);
    context.drawImage(picture, width + edge, 0, width - edge, height, edge, 0, width - edge, height);
    context.fillStyle = "#fff";
    context.fillRect(edge - width / 800, 0, width / 400, height);
  }
  canvas.dataset.view = kind;
}

function showLink() {
  const age = performance.now() - (shownAt ?? 0);
  const link = age > STALL_MS ? "stalled" : shownAt === null ? "connecting" : "live";
  const liveBadge = !status || status.healthy ? ["Live", "good"] : ["Attention", "warn"];
  const badges = { live: liveBadge, stalled: ["Not live", "bad"], connecting: ["Connecting", ""] };
  document.body.dataset.link = link;
  [$("badge").textContent, $("badge").dataset.tone] = badges[link];
  $("recording").hidden = !(link === "live" && status?.sinks.record?.up);
  if (link === "stalled") {
    $("stalled-for").textContent = `No picture for ${Math.round(age / 1000)} s. Reconnecting…`;
  }
}

async function followStatus() {
  for (;;) {
    try {
      if (!document.hidden) showStatus(await (await request("status")).json());
    } catch {
      // The picture's own mark tells of a lost connection. Old news of a recording is not kept.
      if (status) status.sinks = {};
    }
    await sleep(1000);
  }
}

function showStatus(news) {
  status = news;
  const ms = (seconds) => (seconds === null ? "–" : `${Math.round(seconds * 1000)} ms`);
  $("fps").textContent = `${status.fps.toFixed(1)} fps`;
  $("delay").textContent = ms(status.delay);
  $("skew").textContent = ms(status.skew);
  $("dropped").textContent = status.dropped.toLocaleString();
  for (const [role, camera] of Object.entries(status.cameras)) {
    const facts = camera.up ? ` · ${camera.size.join("×")} · ${Math.round(camera.fps)} fps` : "";
    $(role).lastChild.textContent = camera.state + facts;
    $(role).dataset.tone = { live: "good", connecting: "warn" }[camera.state] ?? "bad";
    $(role).title = camera.name;
  }
  if ($("problems").textContent !== status.problems.join("")) {
    const item = (textContent) => Object.assign(document.createElement("li"), { textContent });
    $("problems").replaceChildren(...status.problems.map(item));
  }
  if (!$("balance").matches(":active")) $("balance").value = status.balance;
  $("balance-value").textContent = `Balance ${status.balance.toFixed(2)}`;
  press($("colours"), status.colour);
  $("alignment").textContent = status.alignment.state;
  $("save").disabled = !status.alignment.unsaved;
  $("undo").disabled = !status.alignment.nudged;
}

function press(group, value) {
  for (const button of group.children) button.setAttribute("aria-pressed", button.value === value);
}

async function control(command) {
  try {
    const headers = { "Content-Type": "application/json" };
    const body = JSON.stringify(command);
    showStatus(await (await request("control", { method: "POST", headers, body })).json());
    $("note").textContent = command.rig === "save" ? `Saved to ${status.alignment.file}` : "";
  } catch (error) {
    $("note").textContent = error.message;
  }
}

function onButton(group, action) {
  for (const button of $(group).querySelectorAll("button")) button.onclick = () => action(button);
}

onButton("views", (button) => {
  view = button.value;
  press($("views"), view);
  $("wipe").hidden = view !== "wipe";
});
onButton("colours", (button) => control({ colour: button.value }));
onButton("nudges", (button) => {
  const steps = (name) => Number(button.dataset[name] ?? 0) * ($("coarse").checked ? 10 : 1);
  const [scale, degrees] = [1.005 ** steps("scale"), 0.1 * steps("degrees")];
  control({ nudge: { x: steps("x"), y: steps("y"), scale, degrees } });
});
$("balance").oninput = () => control({ balance: Number($("balance").value) });
$("save").onclick = () => control({ rig: "save" });
$("undo").onclick = () => control({ rig: "undo" });
$("fullscreen").onclick = () => $("stage").requestFullscreen();

canvas.onpointerdown = canvas.onpointermove = (event) => {
  if (view !== "wipe" || !event.buttons) return;
  const width = Math.min(canvas.clientWidth, (canvas.clientHeight * canvas.width) / canvas.height);
  $("wipe").value = 0.5 + (event.offsetX - canvas.clientWidth / 2) / width;
};

$("snapshot").onclick = () => {
  if (document.body.dataset.link !== "live") return; // An old picture must not get today's time.
  const time = new Date().toISOString().slice(0, 19).replace("T", "_").replaceAll(":", "-");
  const href = canvas.toDataURL("image/jpeg", 0.95);
  Object.assign(document.createElement("a"), { href, download: `streamfuse_${time}Z.jpg` }).click();
};

$("login").onsubmit = (event) => {
  event.preventDefault();
  localStorage.setItem("token", $("token").value.trim());
  $("token").value = "";
};

document.onvisibilitychange = showLink;
setInterval(showLink, 250);
showPictures();
followStatus();
