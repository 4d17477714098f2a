// The picture, and the controls that choose it.

const encoded = document.querySelectorAll(".picture");
const [stage, scrub, wipe, view] = ["stage", "scrub", "wipe", "view"].map(byId);

// Pictures are decoded as they are needed, so a long animation takes no more memory than its file.
function picture(shown, variant) {
  const image = new Image();
  image.src = "data:image/png;base64," + encoded[shown * data.variants.length + variant].textContent;
  return new Promise((resolve, reject) => Object.assign(image, { onload: () => resolve(image), onerror: reject }));
}

function paint(left, right) {
  const [width, height] = [Math.max(left.width, right.width), Math.max(left.height, right.height)];
  Object.assign(stage, { width: view.value === "both" ? 2 * width : width, height });
  const context = stage.getContext("2d");
  const draw = (image, x) => {
    context.fillRect(x, 0, width, height);
    context.drawImage(image, x, 0, width, height);
  };
  draw(left, 0);
  if (view.value === "both") {
    draw(right, width);
  } else if (view.value === "wipe") {
    const edge = Math.round(wipe.valueAsNumber * width);
    context.rect(edge, 0, width, height);
    context.clip();
    draw(right, 0);
    context.fillStyle = "#fff9";
    context.fillRect(edge, 0, Math.ceil(width / 1000), height);
  } else {
    context.globalCompositeOperation = "difference";
    context.drawImage(right, 0, 0, width, height);
    // Adding the canvas to itself doubles it.
    context.globalCompositeOperation = "lighter";
    for (let gain = 1; gain < Number(byId("gain").value); gain *= 2) context.drawImage(stage, 0, 0);
  }
}

let latestRequest = 0;

async function show() {
  const request = ++latestRequest;
  const shown = scrub.valueAsNumber;
  const sides = ["left", "right"].map((side) => [side, byId(side).selectedIndex]);
  const pictures = await Promise.all(sides.map(([, variant]) => picture(shown, variant)));
  if (request !== latestRequest) return;
  paint(...pictures);
  for (const [side, variant] of sides) {
    byId(`${side}-name`).replaceChildren();
    addName(byId(`${side}-name`), variant);
  }
  wipe.hidden = view.value !== "wipe";
  stage.classList.toggle("wipes", !wipe.hidden);
  byId("gain-label").hidden = view.value !== "difference";
  byId("frame").textContent = `frame ${data.frames[data.shown[shown]]}`;
  showMeasures(data.shown[shown]);
}

function go(shown) {
  scrub.value = (shown + data.shown.length) % data.shown.length;
  return show();
}

let playing = null;

// A slow machine plays every frame late rather than skip any.
async function setPlaying(wanted) {
  const mine = playing = wanted ? Symbol() : null;
  byId("play").textContent = mine ? "Pause" : "Play";
  while (mine && playing === mine) {
    await Promise.all([go(scrub.valueAsNumber + 1), new Promise((wake) => setTimeout(wake, 1000 / data.fps))]);
  }
}

function stopAt(shown) {
  setPlaying(false);
  go(shown);
}

function dragWipe(event) {
  if (wipe.hidden) return;
  const { left, width, height } = stage.getBoundingClientRect();
  const drawnWidth = Math.min(width, height * stage.width / stage.height);
  wipe.value = 0.5 + (event.clientX - left - width / 2) / drawnWidth;
  show();
}

document.title = `${data.title}: ${data.key}`;
byId("title").textContent = data.title;
byId("key").textContent = data.key;
["left", "right"].forEach((side, nth) => {
  data.variants.forEach(({ value }, variant) => add(byId(side), "option", `${letter(variant)}: ${value}`));
  byId(side).selectedIndex = nth;
});
const showMeasures = addMeasures(stopAt);
const togglePlay = () => setPlaying(!playing);
scrub.max = data.shown.length - 1;
// A held slider pauses at once, or playing would pull it from under the pointer.
scrub.onmousedown = scrub.oninput = () => setPlaying(false);
document.addEventListener("input", show);
// After Back the browser puts the controls as they were left, with no `input` event.
addEventListener("pageshow", show);
byId("play").onclick = togglePlay;
onDrag(stage, dragWipe);
listenForPlaybackKeys({ togglePlay, step: (by) => stopAt(scrub.valueAsNumber + by) });
go(-1);
