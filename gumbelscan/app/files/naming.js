// Naming the structures, once. There is always an empty row for one more.

function addNameRow([name, closed] = ["", false]) {
  const row = byId("name-row").content.firstElementChild.cloneNode(true);
  row.querySelector("input").value = name;
  row.querySelector("select").value = closed ? "closed" : "";
  byId("names").append(row);
}

function askForNames() {
  byId("names").replaceChildren();
  for (const kind of [...data.kinds, undefined]) addNameRow(kind);
  byId("naming").showModal();
}

byId("names").oninput = () => byId("names").lastElementChild.querySelector("input").value && addNameRow();
byId("naming").querySelector("form").onsubmit = async (event) => {
  event.preventDefault();
  const rows = [...byId("names").children].map(({ children: [name, kind] }) => [name.value.trim(), Boolean(kind.value)]);
  try {
    await ask("structures", rows.filter(([name]) => name));
    history.replaceState(null, ""); // as on a first visit, the next scan then opens
    location.reload();
  } catch (error) {
    byId("naming-problem").textContent = error.message;
  }
};
byId("rename").onclick = askForNames;
