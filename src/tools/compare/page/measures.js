// The tables and the plots.

// The headings of the series that are shown.
const HEADINGS = {
  smoke_m3: "smoke, m³",
  kinetic_energy: "kinetic energy",
  enstrophy: "enstrophy",
  sharpness: "sharpness, 1/m²",
  density_min: "least density",
  density_max: "greatest density",
  image_difference: "image difference",
};
const PLOT = { width: 320, height: 150, left: 52, right: 312, top: 10, bottom: 126 };
// With more lines than this, each plot has a row to itself.
const MOST_LINES_IN_A_SMALL_PLOT = 8;

const figure = (number) => (number === null ? "–" : String(Number(number.toPrecision(3))));
const columns = data.series.map((_, column) => column).filter((column) =>
  data.variants.some((variant) => variant.series.some((row) => row[column] !== null)));

// Returns a function that fills the table in, given one that lists a variant's numbers.
function addTable(table, headings) {
  const head = add(table, "tr");
  ["variant", ...headings].forEach((heading) => add(head, "th", heading, { scope: "col" }));
  const cells = data.variants.map((_, variant) => {
    const row = add(table, "tr");
    addName(add(row, "th", "", { scope: "row" }), variant);
    return headings.map(() => add(row, "td"));
  });
  return (numbersOf) => data.variants.forEach((variant, row) =>
    numbersOf(variant).forEach((number, column) => (cells[row][column].textContent = figure(number))));
}

function addTimes() {
  const stages = ["simulate", "render"].filter((stage) => data.variants[0][`${stage}_seconds`] !== null);
  const fill = addTable(byId("times"), stages.map((stage) => `${stage}, s`));
  fill((variant) => stages.map((stage) => variant[`${stage}_seconds`]));
}

// Pointing at a name dims the other lines, which may lie on top of its own.
function addLegend() {
  const singleOut = (chosen) => byId("plots").querySelectorAll("[data-variant]").forEach((mark) =>
    mark.classList.toggle("dimmed", chosen !== null && Number(mark.dataset.variant) !== chosen));
  data.variants.forEach((_, variant) => Object.assign(addName(byId("legend"), variant), {
    onmouseenter: () => singleOut(variant),
    onmouseleave: () => singleOut(null),
  }));
}

const [firstFrame, lastFrame] = [data.frames[0], data.frames.at(-1)];
const plotX = (frame) => PLOT.left + (PLOT.right - PLOT.left) * (frame - firstFrame) / (lastFrame - firstFrame || 1);

// The point on a line that is a share of the way from its left end to its right.
function along(points, share) {
  const x = points[0][0] + share * (points.at(-1)[0] - points[0][0]);
  const next = Math.max(1, points.findIndex(([right]) => right >= x));
  const [[x0, y0], [x1, y1]] = [points[next - 1], points[next]];
  return [x, y0 + (y1 - y0) * (x - x0) / (x1 - x0 || 1)];
}

function addCurves(svg, column, plotY) {
  const curves = data.variants.map((variant) => {
    const points = variant.series.flatMap((row, place) =>
      row[column] === null ? [] : [[plotX(data.frames[place]), plotY(row[column])]]);
    // The last point comes twice, so that a lone one is a dot. A run of one frame is a level line.
    return [...points, ...points.slice(-1).map(([x, y]) => [data.frames.length > 1 ? x : PLOT.right, y])];
  });
  curves.forEach((points, variant) => addLine(svg, variant, points));
  // Each letter has a column of its own, so it can be read even where the lines coincide.
  curves.forEach((points, variant) =>
    points.length && addBadge(svg, variant, along(points, (variant + 1) / (curves.length + 0.5))));
}

// Returns the line that marks the frame on show.
function addPlot(column, scrubTo) {
  const numbers = data.variants.flatMap((variant) => variant.series.map((row) => row[column] ?? 0));
  const low = numbers.reduce((a, b) => Math.min(a, b), 0);
  const high = numbers.reduce((a, b) => Math.max(a, b), 0) || 1;
  const plotY = (number) => PLOT.bottom + (PLOT.top - PLOT.bottom) * (number - low) / (high - low);
  const box = add(byId("plots"), "figure");
  add(box, "figcaption", HEADINGS[data.series[column]]);
  const svg = add(box, "svg", "", { viewBox: `0 0 ${PLOT.width} ${PLOT.height}` });
  for (const number of [low, (low + high) / 2, high]) {
    const y = plotY(number);
    add(svg, "line", "", { x1: PLOT.left, x2: PLOT.right, y1: y, y2: y, stroke: "#2c2f36" });
    add(svg, "text", figure(number), { x: PLOT.left - 5, y: y + 4, "text-anchor": "end" });
  }
  add(svg, "text", `frame ${firstFrame}`, { x: PLOT.left, y: PLOT.height - 5 });
  if (lastFrame > firstFrame) add(svg, "text", lastFrame, { x: PLOT.right, y: PLOT.height - 5, "text-anchor": "end" });
  const marker = add(svg, "line", "", { y1: PLOT.top, y2: PLOT.bottom, stroke: "#fff7" });
  addCurves(svg, column, plotY);
  onDrag(svg, (event) => {
    const { left, width } = svg.getBoundingClientRect();
    const x = (event.clientX - left) * PLOT.width / width;
    const distances = data.shown.map((place) => Math.abs(plotX(data.frames[place]) - x));
    scrubTo(distances.indexOf(Math.min(...distances)));
  });
  return marker;
}

// Returns a function that shows the measures of a frame, given its place among all the frames.
function addMeasures(scrubTo) {
  const fill = addTable(byId("measures"), columns.map((column) => HEADINGS[data.series[column]]));
  const markers = columns.map((column) => addPlot(column, scrubTo));
  byId("plots").classList.toggle("crowded", data.variants.length > MOST_LINES_IN_A_SMALL_PLOT);
  addLegend();
  addTimes();
  return (place) => {
    const frame = data.frames[place];
    byId("measures-heading").textContent = `Measures at frame ${frame}`;
    fill((variant) => columns.map((column) => variant.series[place][column]));
    markers.forEach((marker) => ["x1", "x2"].forEach((end) => marker.setAttribute(end, plotX(frame))));
  };
}
