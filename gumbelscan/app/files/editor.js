// The contours of the open scan: a slot for each structure, and their history. A slot is replaced, never changed.

// Each structure has its own: curves suit the fat, and would run on beyond the loin under it.
const SWITCHES = [byId("snapping"), byId("curves")];
const switchedOff = new Set();
const switchOf = (button) => `${button.id} ${editor.slot.name}`;

const editor = {
  card: null, // null while there is nothing to edit
  slots: [],
  active: 0,
  past: [],
  future: [],
  turn: Promise.resolve(),
  asked: null,
  enabled: true,
  notice: "",
  onMove: () => {}, // told of every shape that is shown, also in the middle of a drag

  get slot() {
    return this.slots[this.active];
  },

  // Edits wait for each other, since a click needs the server's answer to the one before.
  inTurn(work) {
    const { card } = this;
    const ownTurn = () => card && card === this.card && work();
    this.turn = this.turn.then(ownTurn).catch((error) => this.say(error.message));
    return this.turn;
  },

  // A click mostly comes where the pointer has rested, and then the preview's answer serves again.
  async followed(card, slot) {
    const [address, content] = [`scans/${card.id}/follow`, { ...slot, xy: [] }];
    const question = JSON.stringify([address, content]);
    if (question !== this.asked?.question) this.asked = { question, answer: ask(address, content) };
    try {
      return { ...slot, xy: (await this.asked.answer).xy };
    } catch (error) {
      this.asked = null;
      throw error;
    }
  },

  withSlot(index, slot, slots = this.slots) {
    return slots.map((each, i) => (i === index ? { ...slot, proposed: false } : each));
  },

  // The user may have stepped on while the line was being worked out. The edit is saved all the same.
  async follow(index, slot) {
    const { card, slots } = this;
    const changed = this.withSlot(index, await this.followed(card, slot), slots);
    if (card === this.card) this.commit(changed);
    else saves.add(card, "edit", { slots: changed });
  },

  commit(slots) {
    this.past.push(this.slots);
    this.future = [];
    this.keep(slots);
  },

  travel(from, to) {
    if (!from.length) return;
    to.push(this.slots);
    this.keep(from.pop());
  },

  keep(slots) {
    Object.assign(this, { slots, notice: "" });
    saves.add(this.card, "edit", { slots });
    this.show();
    this.onMove(slots);
  },

  select(index) {
    Object.assign(this, { active: index, notice: "" });
    this.show();
  },

  say(notice) {
    this.notice = notice;
    this.show();
  },

  paint(slots) {
    const shown = slots.map((slot, i) => ({ ...slot, xy: slot.absent ? [] : slot.xy, active: this.enabled && i === this.active }));
    stage.marks.contours = shown;
    stage.paint();
  },

  show() {
    const { card, slot } = this;
    byId("editing").hidden = !this.enabled;
    byId("slots").replaceChildren(...(card ? this.slots : []).map(slotButton));
    for (const id of ["redraw", "absent"]) byId(id).disabled = !card;
    byId("undo").disabled = !card || !this.past.length;
    byId("redo").disabled = !card || !this.future.length;
    setPressed(byId("absent"), Boolean(card && slot.absent));
    for (const button of card ? SWITCHES : []) setPressed(button, !switchedOff.has(switchOf(button)));
    byId("hint").textContent = this.notice || (card ? hintFor(slot) : "");
    if (card) this.paint(this.slots);
    dialog.dispatchEvent(new Event("card"));
  },

  start(slots) {
    Object.assign(this, { card: viewer.card, slots, active: Math.max(slots.findIndex((slot) => !isSettled(slot)), 0) });
    this.show();
  },
};

const isSettled = (slot) => slot.absent || slot.xy.length > 1 + slot.closed;

// Until it is dragged or opened anew, a contour is all clicks. From then on, clicks mend it.
const isBeingDrawn = (slot) => !slot.absent && !slot.base && (slot.clicks.length > 0 || !slot.xy.length);

function hintFor(slot) {
  if (slot.absent) return `${slot.name} is absent on this scan. Press A if it is there.`;
  if (isSettled(slot)) return "Drag a line or click where it should pass, and press Enter when it is right.";
  if (slot.closed) return `Click a few points round ${slot.name}.`;
  return `Click along ${slot.name}${isPressed(byId("curves")) ? ", or once on a dotted curve that follows it" : ""}.`;
}

function slotButton(slot, index) {
  const state = slot.absent ? "absent" : slot.proposed ? "the model's" : isSettled(slot) ? "drawn" : "to draw";
  const button = element("button", slot.closed ? "region" : "", slot.name, element("small", "", state));
  button.style.setProperty("--colour", colourOf(slot.name));
  setPressed(button, index === editor.active);
  button.onclick = () => editor.inTurn(() => editor.select(index));
  return button;
}

function changeSlot(changes) {
  editor.inTurn(() => editor.commit(editor.withSlot(editor.active, { ...editor.slot, ...changes(editor.slot) })));
}

byId("undo").onclick = () => editor.inTurn(() => editor.travel(editor.past, editor.future));
byId("redo").onclick = () => editor.inTurn(() => editor.travel(editor.future, editor.past));
byId("redraw").onclick = () => changeSlot(() => ({ xy: [], clicks: [], base: null, absent: false }));
byId("absent").onclick = () => changeSlot(({ absent }) => ({ absent: !absent }));
// Back to what the server has without the edits. That can be undone too.
byId("restore").onclick = () =>
  editor.inTurn(async () => {
    const { card, slots } = editor;
    if (!(await saves.add(card, "restore")) || card !== viewer.card) return;
    await view(card);
    editor.past.push(slots);
    editor.show();
  });
for (const button of SWITCHES) {
  button.onclick = () =>
    editor.inTurn(() => {
      if (!switchedOff.delete(switchOf(button))) switchedOff.add(switchOf(button));
      editor.show();
    });
}
shortcuts.Space = () => editor.inTurn(() => editor.select((editor.active + 1) % editor.slots.length));
shortcuts["Shift+Space"] = () => editor.inTurn(() => editor.select((editor.active || editor.slots.length) - 1));

dialog.addEventListener("leave", () => {
  Object.assign(editor, { card: null, past: [], future: [], notice: "" });
  editor.show();
});
dialog.addEventListener("scan", () => editor.enabled && stage.marks?.contours.length && editor.start(stage.marks.contours));
