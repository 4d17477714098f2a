// What tells the variants apart: a letter, a colour and a dash, the same all over the page.

// After the first four, each is the light colour farthest in Oklab from all before it.
const COLORS = [
  "#55bbff", "#ffaa33", "#22bb77", "#ee66bb", "#ffffff", "#99ff77", "#998888", "#ee5522",
  "#eebbff", "#9977ff", "#00ffff", "#aaccaa", "#aa9900", "#99cc00", "#ffee88", "#ee9999",
];
const DASHES = ["none", "7 4", "0.1 3.5", "8 4 0.1 4"];
const BADGE_RADIUS = 6.5;

const letter = (variant) => String.fromCharCode("A".charCodeAt(0) + variant);

function addLine(svg, variant, points) {
  add(svg, "polyline", "", {
    points: points.join(" "), stroke: COLORS[variant], "stroke-dasharray": DASHES[variant % DASHES.length],
    "data-variant": variant,
  });
}

function addBadge(svg, variant, [x, y]) {
  const badge = add(svg, "g", "", { class: "badge", transform: `translate(${x} ${y})`, "data-variant": variant });
  add(badge, "circle", "", { r: BADGE_RADIUS, fill: COLORS[variant] });
  add(badge, "text", letter(variant));
}

// A piece of the variant's line, and its value.
function addName(parent, variant) {
  const name = add(parent, "span", "", { class: "name" });
  const sample = add(name, "svg", "", { viewBox: "0 -7 40 14" });
  addLine(sample, variant, [[BADGE_RADIUS, 0], [39, 0]]);
  addBadge(sample, variant, [BADGE_RADIUS, 0]);
  add(name, "span", data.variants[variant].value);
  return name;
}
