// A scan's marks come as a script, because a page opened from a folder may not fetch files.

const awaited = new Map();

// Each file of marks calls this.
function receiveMarks(id, marks) {
  awaited.get(id)?.({ ...marks, picture: `scans/${id}.jpg` });
  awaited.delete(id);
}

viewer.load = (card) =>
  new Promise((resolve, reject) => {
    if (!card.pictured) return reject(new Error("No picture"));
    awaited.set(card.id, resolve);
    const script = Object.assign(document.createElement("script"), { src: `marks/${card.id}.js` });
    script.onload = () => script.remove();
    script.onerror = () => reject(new Error("This picture is missing. Keep the whole report folder together."));
    document.head.append(script);
  });
