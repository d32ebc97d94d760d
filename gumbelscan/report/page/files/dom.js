// What all scripts of a page share. They are joined into one, since a page opened from a folder may not import.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const cardsById = new Map(data.cards.map((card) => [card.id, card]));

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// A long name is broken at its joints, and never cut.
function breakable(name) {
  return name.split(/(?=[_/])/).flatMap((part) => [element("wbr", ""), part]);
}

function figure(value) {
  return value.toLocaleString("en", { maximumFractionDigits: Math.abs(value) < 1 ? 3 : Math.abs(value) < 1000 ? 2 : 0 });
}

function badge({ state, source }) {
  return ["corrected", "accepted"].includes(source) ? `${state}, ${source}` : state;
}

function moment({ frame, time }) {
  return `frame ${frame}${time === null ? "" : ` at ${figure(time)} s`}`;
}

function isPressed(button) {
  return button.getAttribute("aria-pressed") === "true";
}

function setPressed(button, pressed) {
  button.setAttribute("aria-pressed", pressed);
}

// The browser's history holds what is shown, so that Back and Reload bring it back.
function remember(changes) {
  history.replaceState({ ...history.state, ...changes }, "");
}

// A control lists its keys in `data-keys`. `shortcuts` has those that no control stands for.
const shortcuts = {};

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  const typing = target.matches("select, input:not([type=checkbox], [type=range])");
  const pressing = target.matches("button, summary, a, input") && ["Enter", " "].includes(key);
  if (typing || pressing || event.altKey) return;
  const own = key === " " ? "Space" : key.length === 1 ? key.toLowerCase() : key;
  const control = event.ctrlKey || event.metaKey;
  const name = `${control ? "Ctrl+" : ""}${event.shiftKey && (control || own.length > 1) ? "Shift+" : ""}${own}`;
  const scope = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.querySelector("header");
  const controls = [...scope.querySelectorAll("[data-keys]")].filter((each) => !each.closest("[hidden]"));
  const button = controls.find((each) => each.dataset.keys.split(" ").includes(name));
  const action = button ? () => button.click() : scope.id === "viewer" && shortcuts[name];
  if (!action) return;
  event.preventDefault();
  // A key that is held down must not decide about scans that nobody has seen.
  if (!(event.repeat && button?.closest(".decisions"))) action();
});
