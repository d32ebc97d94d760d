"use strict";
// Only one page of cards is ever in the document, and an image's marks are loaded when it is opened.
// They come as a script, because a page opened from a folder may not fetch files.

const PAGE_SIZE = 30;
const byId = (id) => document.getElementById(id);
const { columns, headline, cards } = JSON.parse(byId("data").textContent); // the cards come doubtful first
const viewer = byId("viewer");
const canvas = viewer.querySelector("canvas");
const switches = [...byId("layers").querySelectorAll("input")];

let listed = cards;
let page = 0;
let place = 0;
let opened = {};

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function figure(value) {
  return value.toLocaleString("en", { maximumFractionDigits: Math.abs(value) < 1 ? 3 : Math.abs(value) < 1000 ? 2 : 0 });
}

function badge({ state, source }) {
  return ["corrected", "accepted"].includes(source) ? `${state}, ${source}` : state;
}

// The gallery

function list() {
  const words = byId("search").value.normalize().toLowerCase().split(/\s+/);
  const state = byId("show").value;
  const sort = byId("sort").value;
  const sign = byId("reverse").ariaPressed === "true" ? -1 : 1;
  listed = cards.filter((card) => {
    const text = `${card.name} ${card.reason}`.normalize().toLowerCase();
    return (!state || [card.state, card.source].includes(state)) && words.every((word) => text.includes(word));
  });
  if (sort === "name") {
    const { compare } = new Intl.Collator("en", { numeric: true });
    listed.sort((a, b) => sign * compare(a.name, b.name));
  } else if (sort !== "doubt") {
    const absent = (card) => card.values[sort] === null;
    listed.sort((a, b) => absent(a) - absent(b) || sign * (a.values[sort] - b.values[sort]));
  } else if (sign < 0) {
    listed.reverse();
  }
  showPage(0);
}

function showPage(number) {
  page = number;
  const first = page * PAGE_SIZE;
  const shown = listed.slice(first, first + PAGE_SIZE);
  const last = first + shown.length;
  byId("gallery").replaceChildren(...shown.map((card, i) => tile(card, first + i)));
  byId("range").textContent = last ? `${figure(first + 1)}–${figure(last)} of ${figure(listed.length)}` : "No image matches";
  Object.assign(byId("page"), { value: page + 1, max: Math.max(Math.ceil(listed.length / PAGE_SIZE), 1) });
  byId("earlier").disabled = page === 0;
  byId("later").disabled = last === listed.length;
}

function tile(card, index) {
  const picture = card.pictured
    ? Object.assign(element("img", "picture"), { loading: "lazy", alt: "", src: `thumbnails/${card.id}.jpg` })
    : element("span", "picture", "No picture");
  const button = element("button", `card ${card.state}`, picture, element("b", "", card.name));
  if (badge(card) !== "ok") button.append(element("span", "badge", badge(card)));
  if (card.reason) button.append(element("small", "reason", card.reason));
  const sort = Number(byId("sort").value);
  const figures = [...new Set([sort, ...headline])].filter((column) => (card.values[column] ?? null) !== null);
  for (const column of figures.slice(0, 2)) {
    button.append(element("small", "value", element("span", "", columns[column]), figure(card.values[column])));
  }
  button.title = `${card.name}\n${card.reason}`;
  button.onclick = () => view(index);
  return button;
}

function turnTo(number) {
  showPage(Math.max(Math.min(number, byId("page").max - 1), 0));
  byId("images").scrollIntoView();
}

// The viewer

function view(index) {
  if (index < 0 || index >= listed.length) return;
  place = index;
  const card = listed[place];
  byId("name").textContent = card.name;
  byId("place").textContent = `${figure(place + 1)} of ${figure(listed.length)}`;
  byId("verdict").replaceChildren(element("span", `badge ${card.state}`, badge(card)), ` ${card.reason}`);
  const row = (value, i) => element("tr", "", element("td", "", columns[i]), element("td", "figure", figure(value)));
  byId("values").replaceChildren(...card.values.flatMap((value, i) => (value === null ? [] : [row(value, i)])));
  if (!viewer.open) viewer.showModal();

  opened = { id: card.id };
  if (!card.pictured) return paint();
  opened.scan = Object.assign(new Image(), { onload: paint, onerror: paint, src: `scans/${card.id}.jpg` });
  const script = Object.assign(document.createElement("script"), { src: `marks/${card.id}.js` });
  script.onload = script.onerror = () => {
    script.remove();
    paint();
  };
  opened.script = document.head.appendChild(script);
}

// Each file of marks calls this.
function receiveMarks(id, marks) {
  if (id === opened.id) opened.marks = marks;
}

function paint() {
  const { scan, marks, script } = opened;
  // The last image stays up until the next has arrived whole, so that stepping through a clip does not flicker.
  if (scan && (!scan.complete || script.isConnected)) return;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  for (const box of switches) box.disabled = !marks?.[box.name].length;
  if (!marks || !scan.naturalWidth) {
    Object.assign(pen, { fillStyle: "#8b96a5", textAlign: "center", font: `${16 * devicePixelRatio}px sans-serif` });
    const text = scan ? "This picture is missing. Keep the whole report folder together." : "No picture";
    return pen.fillText(text, canvas.width / 2, canvas.height / 2);
  }
  const [width, height] = marks.size;
  const zoom = Math.min(canvas.width / width, canvas.height / height);
  pen.setTransform(zoom, 0, 0, zoom, (canvas.width - zoom * width) / 2, (canvas.height - zoom * height) / 2);
  pen.drawImage(scan, 0, 0, width, height);
  pen.translate(0.5, 0.5); // coordinates count from pixel centres
  const screenPixel = devicePixelRatio / zoom;
  Object.assign(pen, { lineWidth: 1.6 * screenPixel, lineJoin: "round" });
  for (const { name } of switches.filter((box) => box.checked)) {
    pen.fillStyle = pen.strokeStyle = getComputedStyle(viewer).getPropertyValue(`--${name}`);
    if (name === "points") dots(pen, marks.points, (marks.points.length < 12 * width ? 3 : 1.6) * screenPixel);
    else lines(pen, marks[name]);
  }
}

function dots(pen, xy, side) {
  for (let i = 0; i < xy.length; i += 2) pen.fillRect(xy[i] - side / 2, xy[i + 1] - side / 2, side, side);
}

function lines(pen, paths) {
  for (const xy of paths) {
    pen.beginPath();
    for (let i = 0; i < xy.length; i += 2) pen.lineTo(xy[i], xy[i + 1]);
    pen.stroke();
  }
}

byId("search").oninput = byId("show").onchange = byId("sort").onchange = list;
byId("reverse").onclick = ({ target }) => {
  target.ariaPressed = target.ariaPressed !== "true";
  list();
};
byId("earlier").onclick = () => turnTo(page - 1);
byId("later").onclick = () => turnTo(page + 1);
byId("page").onchange = ({ target }) => turnTo(Math.round(target.value) - 1);
byId("back").onclick = () => view(place - 1);
byId("forward").onclick = () => view(place + 1);
byId("close").onclick = () => viewer.close();
byId("layers").onchange = window.onresize = paint;
viewer.onclick = ({ target }) => {
  if (target === viewer) viewer.close();
};
viewer.onclose = () => {
  if (Math.floor(place / PAGE_SIZE) !== page) showPage(Math.floor(place / PAGE_SIZE));
  byId("gallery").children[place % PAGE_SIZE]?.focus();
};
document.onkeydown = (event) => {
  if (!viewer.open || event.ctrlKey || event.metaKey || event.altKey) return;
  const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
  if (step) {
    event.preventDefault();
    view(place + step);
  }
  switches[event.key - 1]?.click();
};
list();
