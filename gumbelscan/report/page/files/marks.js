// Drawing on a scan. `pen` works in the scan's pixels, and `px` is the size of one screen pixel in those.

const LABEL_PX = 12;
const LABELLED_MOST = 24; // more names than this would hide the scan
const structureNames = [...data.structures];

function colourOf(name) {
  if (!structureNames.includes(name)) structureNames.push(name);
  return `rgb(${CONTOUR_COLOURS[structureNames.indexOf(name) % CONTOUR_COLOURS.length]})`;
}

function layerColour(layer) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${layer}`);
}

function drawMarks(pen, px, marks, layers, visible) {
  const labels = [];
  const [width] = marks.size;
  if (layers.has("points")) {
    drawDots(pen, marks.points, (marks.points.length < 12 * width ? 3 : 1.6) * px, layerColour("points"));
  }
  for (const line of layers.has("tracing") ? marks.tracing : []) drawLine(pen, line, 1.6 * px, layerColour("tracing"));
  for (const contour of layers.has("contours") ? marks.contours.filter(({ xy }) => xy.length) : []) {
    const colour = colourOf(contour.name);
    drawLine(pen, contour, (contour.active ? 2.2 : 1.6) * px, colour, [], true);
    labels.push({ text: contour.name, colour, at: leftmost(contour.xy, visible), rise: -1 });
  }
  const named = new Set(["ruler"]);
  for (const caliper of layers.has("calipers") ? marks.calipers : []) {
    const colour = layerColour("calipers");
    const ends = [caliper.xy[0], caliper.xy.at(-1)];
    drawLine(pen, caliper, 1.6 * px, colour);
    if (!caliper.closed) drawArrowheads(pen, ends, px, colour);
    // Off the middle, where a region's depth and width cross.
    const isLevel = Math.abs(ends[1][0] - ends[0][0]) > Math.abs(ends[1][1] - ends[0][1]);
    const label = { text: caliper.name, colour, at: between(...ends, isLevel ? 0.1 : 0.35), rise: Number(isLevel) };
    if (!named.has(caliper.name)) labels.push(label);
    named.add(caliper.name);
  }
  drawLabels(pen, px, labels.slice(0, LABELLED_MOST), visible);
}

function between([x0, y0], [x1, y1], share) {
  return [x0 + share * (x1 - x0), y0 + share * (y1 - y0)];
}

function distance([x0, y0], [x1, y1]) {
  return Math.hypot(x1 - x0, y1 - y0);
}

function leftmost(xy, visible) {
  const seen = xy.filter(([x, y]) => x >= visible.left && x <= visible.right && y >= visible.top && y <= visible.bottom);
  return (seen.length ? seen : xy).reduce((best, each) => (each[0] < best[0] ? each : best));
}

function drawDots(pen, flat, side, colour) {
  pen.fillStyle = colour;
  for (let i = 0; i < flat.length; i += 2) pen.fillRect(flat[i] - side / 2, flat[i + 1] - side / 2, side, side);
}

// A dark rim keeps a line to be seen on a white echo.
function drawLine(pen, { xy, closed }, lineWidth, strokeStyle, dashes = [], rimmed = false) {
  if (rimmed) drawLine(pen, { xy, closed }, 2 * lineWidth, "#0007", dashes);
  Object.assign(pen, { lineWidth, strokeStyle, lineJoin: "round" });
  pen.setLineDash(dashes);
  pen.beginPath();
  for (const [x, y] of xy) pen.lineTo(x, y);
  if (closed) pen.closePath();
  pen.stroke();
}

// A bar and an arrowhead at each end tell apart calipers that lie on one line.
function drawArrowheads(pen, ends, px, colour) {
  const length = distance(...ends) || 1;
  const size = Math.min(7 * px, length / 3);
  for (const [[x, y], other] of [ends, [...ends].reverse()]) {
    const [dx, dy] = [(other[0] - x) / length, (other[1] - y) / length];
    const beside = (along, across) => [x + along * dx - across * dy, y + along * dy + across * dx];
    drawLine(pen, { xy: [beside(0, -7 * px), beside(0, 7 * px)] }, 1.6 * px, colour);
    drawLine(pen, { xy: [beside(size, -size / 2), [x, y], beside(size, size / 2)] }, 1.6 * px, colour);
  }
}

// A label that would cover an earlier one moves to the right of it.
function drawLabels(pen, px, labels, visible) {
  const placed = [];
  const height = LABEL_PX + 4;
  pen.save();
  pen.scale(px, px);
  Object.assign(pen, { font: `600 ${LABEL_PX}px system-ui, sans-serif`, textBaseline: "middle" });
  for (const { text, colour, at, rise } of labels) {
    const width = pen.measureText(text).width + 8;
    const box = { x: at[0] / px + 8, y: at[1] / px - height / 2 + rise * (height - 3), width };
    box.x = Math.min(box.x, visible.right / px - width);
    const covers = (other) => Math.abs(other.y - box.y) < height && box.x < other.x + other.width && other.x < box.x + width;
    for (let other; (other = placed.find(covers)); ) box.x = other.x + other.width + 2;
    placed.push(box);
    pen.fillStyle = "#000b";
    pen.fillRect(box.x, box.y, width, height);
    pen.fillStyle = colour;
    pen.fillText(text, box.x + 4, box.y + height / 2 + 1);
  }
  pen.restore();
}
