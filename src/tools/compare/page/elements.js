// Making the page's elements, and following drags on them.

const byId = (id) => document.getElementById(id);

// Text only ever goes in as text.
function add(parent, tag, text = "", attributes = {}) {
  const isDrawing = tag === "svg" || parent instanceof SVGElement;
  const element = isDrawing ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  element.textContent = text;
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
  return parent.appendChild(element);
}

// Pixels that a finger moves sideways before it is dragging. Phones allow about this in a tap.
const TOUCH_SLOP = 10;

// A mouse is followed from its press. A finger may have come to scroll, so it is followed only once
// it moves sideways or taps. When the browser scrolls instead, it sends no more moves and no click.
function onDrag(element, follow) {
  let press = null;
  let isDragging = false;
  element.onpointerdown = (event) => {
    if (event.button !== 0) return;
    [press, isDragging] = [event, event.pointerType === "mouse"];
    element.setPointerCapture(event.pointerId);
    if (isDragging) follow(event);
  };
  element.onpointermove = (event) => {
    if (event.pointerId !== press?.pointerId) return;
    const [across, down] = [event.clientX - press.clientX, event.clientY - press.clientY].map(Math.abs);
    isDragging ||= across > Math.max(TOUCH_SLOP, down);
    if (isDragging) follow(event);
  };
  element.onlostpointercapture = () => (press = null);
  element.onclick = (event) => isDragging || follow(event);
}
