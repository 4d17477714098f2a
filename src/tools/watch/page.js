const byId = (id) => document.getElementById(id);
const [canvas, scrub] = [byId("screen"), byId("scrub")];
const STATUS_COLORS = { missing: "#2c2c30", simulated: "#66666c", draft: "#5b8fd0", final: "#eee" };
const OUTLINE_COLORS = { domain: "#8888", emitter: "#6fe08c", collider: "#ff8f6b", light: "#ffd76a" };

// What the server last said, and the picture that has been fetched for each frame's number.
let state = { frames: [], warnings: [] };
const pictures = new Map();
// The picture on the screen, which stays until there is a better one.
let shown = null;
// The frame that the user has stopped at or that is playing; null follows the newest.
let chosen = null, playing = false, lastStep = 0;
// The camera that the user has dragged to, in place of the scene's.
let viewpoint = null;

const add = (a, b, scale = 1) => a.map((part, axis) => part + scale * b[axis]);
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = (a, b) => [0, 1, 2].map((i) => a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3]);
const unit = (a) => a.map((part) => part / Math.hypot(...a));

// Right, up and forward, as the renderer has them.
function axesOf({ position, look_at, up }) {
  const forward = unit(add(look_at, position, -1));
  let right = cross(forward, unit(up));
  if (Math.hypot(...right) < 1e-9) right = add([1, 0, 0], forward, -forward[0]);
  return [unit(right), cross(unit(right), forward), forward];
}

// The metres that the picture's height takes in, at a depth.
const heightAt = (camera, depth) => camera.orthographic ?? 2 * depth * Math.tan(camera.fov * Math.PI / 360);

// Sends only the newest value, and one request at a time, so that they arrive in order.
function sender(path) {
  const send = async (value) => {
    send.waiting = { value };
    if (send.isBusy) return;
    for (send.isBusy = true; send.waiting;) {
      const body = JSON.stringify(send.waiting.value);
      send.waiting = null;
      await fetch(path, { method: "POST", body }).catch(() => {});
    }
    send.isBusy = false;
  };
  return send;
}
const [sendFocus, sendCamera] = [sender("focus"), sender("camera")];

const wantedFrame = () => state.frames.find((frame) => frame.number === (chosen ?? state.shown));

function fittedHeight() {
  const [width, height] = shown.guides.size;
  return Math.min(canvas.height, canvas.width * height / width);
}

function drawOutlines(context) {
  const camera = viewpoint ?? shown.guides.camera, axes = axesOf(camera);
  const near = 1e-3 * Math.hypot(...add(camera.look_at, camera.position, -1));
  const seen = (point) => axes.map((axis) => dot(add(point, camera.position, -1), axis));
  const place = ([x, y, depth]) => {
    const scale = fittedHeight() / heightAt(camera, depth);
    return [canvas.width / 2 + x * scale, canvas.height / 2 - y * scale];
  };
  const cut = (end, other) => end[2] >= near ? end : add(end, add(other, end, -1), (near - end[2]) / (other[2] - end[2]));
  context.lineWidth = devicePixelRatio;
  context.font = `${12 * devicePixelRatio}px system-ui, sans-serif`;
  for (const { kind, name, lines } of shown.guides.outlines) {
    context.strokeStyle = context.fillStyle = OUTLINE_COLORS[kind];
    context.beginPath();
    for (const line of lines.map((points) => points.map(seen))) {
      line.slice(1).forEach((to, nth) => {
        if (Math.max(line[nth][2], to[2]) < near) return;
        context.moveTo(...place(cut(line[nth], to)));
        context.lineTo(...place(cut(to, line[nth])));
      });
    }
    context.stroke();
    const first = lines[0]?.[0] && seen(lines[0][0]);
    if (first && first[2] >= near) context.fillText(` ${name}`, ...place(first));
  }
}

function draw() {
  // A frame whose smoke is yet to come is stood in for by the nearest that exists.
  const wanted = wantedFrame(), frame = wanted?.status === "missing" ? state.shown : wanted?.number;
  shown = pictures.get(frame) ?? shown;
  [canvas.width, canvas.height] = [canvas.clientWidth, canvas.clientHeight].map((side) => side * devicePixelRatio);
  scrub.max = Math.max(state.frames.length - 1, 0);
  if (wanted) scrub.value = state.frames.indexOf(wanted);
  if (!shown) return;
  const [context, height] = [canvas.getContext("2d"), fittedHeight()];
  const width = height * shown.guides.size[0] / shown.guides.size[1];
  context.drawImage(shown.image, (canvas.width - width) / 2, (canvas.height - height) / 2, width, height);
  if (byId("outlines").checked) drawOutlines(context);
  const own = state.frames.find((it) => it.number === shown.number);
  const isCurrent = own?.picture === shown.id && ["draft", "final"].includes(own.status);
  byId("label").value = `frame ${shown.number}, ${isCurrent ? own.status : "out of date"}`;
}

function showCamera() {
  byId("moved").hidden = !viewpoint;
  if (!viewpoint) return;
  const lens = viewpoint.orthographic ? "orthographic" : "fov";
  // The server keeps them in single precision.
  const spelt = (value) => Array.isArray(value) ? `[${value.map(spelt).join(", ")}]` : Number(value.toPrecision(6));
  const lines = ["position", "look_at", "up", lens].map((key) => `${key} = ${spelt(viewpoint[key])}`);
  byId("camera").textContent = ["[camera]", ...lines].join("\n");
}

function showState() {
  document.title = `${state.name} – plumetrace`;
  byId("error").textContent = state.error ?? "";
  byId("warnings").textContent = state.warnings.join("\n");
  byId("activity").textContent = state.activity ?? (state.error ? "" : "up to date");
  byId("strip").width = state.frames.length;
  const strip = byId("strip").getContext("2d");
  state.frames.forEach(({ status }, place) => {
    strip.fillStyle = STATUS_COLORS[status];
    strip.fillRect(place, 0, 1, 1);
  });
  if (!sendCamera.isBusy && !dragged) viewpoint = state.viewpoint;
  showCamera();
  draw();
}

// The frame that is looked at comes first.
async function fetchPictures() {
  if (fetchPictures.isBusy) return;
  fetchPictures.isBusy = true;
  const isNew = (frame) => frame?.picture != null && pictures.get(frame.number)?.id !== frame.picture;
  try {
    for (let frame; (frame = [wantedFrame(), ...state.frames].find(isNew));) {
      const { number, picture: id } = frame;
      const [png, json] = await Promise.all(["png", "json"].map((ending) => fetch(`frames/${number}.${ending}`)));
      const [image, guides] = [new Image(), await json.json()];
      image.src = URL.createObjectURL(await png.blob());
      await image.decode().finally(() => URL.revokeObjectURL(image.src));
      pictures.set(number, { number, id, image, guides });
      draw();
    }
  } catch {
    // The frame has gone, or the server has. The next state says which.
  }
  fetchPictures.isBusy = false;
}

async function listen() {
  for (let seen = ""; ;) {
    try {
      state = await (await fetch(`state?after=${seen}`)).json();
    } catch {
      byId("activity").textContent = "plumetrace has stopped";
      // Another run on this port numbers its pictures afresh.
      seen = "";
      pictures.clear();
      await new Promise((wake) => setTimeout(wake, 1000));
      continue;
    }
    seen = state.revision;
    showState();
    fetchPictures();
  }
}

function setPlaying(on) {
  [playing, lastStep, byId("play").textContent] = [on, performance.now(), on ? "Pause" : "Play"];
  if (!on) sendFocus(chosen);
}

function stopAt(place) {
  chosen = state.frames.at(place % state.frames.length)?.number ?? null;
  setPlaying(false);
  draw();
}

// It plays the frames that have a picture of the present look. The clock picks among them.
function tick(now) {
  const ready = state.frames.filter(({ number, status }) => ["draft", "final"].includes(status) && pictures.has(number));
  const steps = Math.floor((now - lastStep) * state.fps / 1000);
  if (playing && ready.length && steps > 0) {
    const place = ready.findLastIndex(({ number }) => number <= (chosen ?? state.shown));
    [chosen, lastStep] = [ready[(place + steps) % ready.length].number, lastStep + steps * 1000 / state.fps];
    draw();
  }
  requestAnimationFrame(tick);
}

// Rounded first, so that the lines which are copied give the picture that is shown.
function moveCamera(change) {
  const camera = viewpoint ?? shown?.guides.camera;
  if (!camera) return;
  const offset = add(camera.position, camera.look_at, -1), moved = { ...camera, ...change(camera, offset) };
  const digits = Math.min(Math.max(3 - Math.floor(Math.log10(Math.hypot(...offset))), 0), 12);
  for (const key of ["position", "look_at"]) moved[key] = moved[key].map((part) => Number(part.toFixed(digits)));
  for (const key of ["fov", "orthographic"]) moved[key] &&= Number(moved[key].toPrecision(5));
  moved.up = moved.up.map((part) => Number(part.toPrecision(5)));
  sendCamera((viewpoint = moved));
  showCamera();
  draw();
}

// It turns about `up`, and stops just short of the poles.
function orbit(camera, offset, across, down) {
  const [up, right] = [unit(camera.up), axesOf(camera)[0]], back = cross(right, up);
  const height = Math.asin(Math.min(Math.max(dot(unit(offset), up), -1), 1));
  const [pitch, distance] = [Math.min(Math.max(height + down, -1.55), 1.55), Math.hypot(...offset)];
  const level = add(back.map((part) => part * Math.cos(across)), right, -Math.sin(across));
  return { position: add(add(camera.look_at, level, distance * Math.cos(pitch)), up, distance * Math.sin(pitch)) };
}

function pan(camera, offset, across, down) {
  const [right, up] = axesOf(camera), metres = heightAt(camera, Math.hypot(...offset)) * devicePixelRatio / fittedHeight();
  const shifted = (point) => add(add(point, right, -across * metres), up, down * metres);
  return { position: shifted(camera.position), look_at: shifted(camera.look_at) };
}

let dragged = null;
canvas.onpointerdown = (event) => {
  if (event.button !== 0) return;
  dragged = event;
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointerup = canvas.onpointercancel = () => (dragged = null);
canvas.onpointermove = (event) => {
  if (event.pointerId !== dragged?.pointerId) return;
  const [across, down] = [event.clientX - dragged.clientX, event.clientY - dragged.clientY];
  dragged = event;
  if (across || down) {
    moveCamera((...view) => event.shiftKey ? pan(...view, across, down) : orbit(...view, across / 150, down / 150));
  }
};
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  const factor = Math.exp(Math.min(Math.max(event.deltaY, -200), 200) / 1000);
  moveCamera((camera, offset) =>
    camera.orthographic ? { orthographic: camera.orthographic * factor } : { position: add(camera.look_at, offset, factor) });
}, { passive: false });

byId("copy").onclick = () => navigator.clipboard.writeText(`${byId("camera").textContent}\n`);
byId("reset").onclick = () => sendCamera((viewpoint = null));
byId("outlines").onchange = onresize = draw;
byId("play").onclick = () => setPlaying(!playing);
scrub.onmousedown = scrub.oninput = () => stopAt(scrub.valueAsNumber);
listenForPlaybackKeys({ togglePlay: byId("play").onclick, step: (by) => stopAt(scrub.valueAsNumber + by) });
sendFocus(null);
listen();
requestAnimationFrame(tick);
