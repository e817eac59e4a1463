const map = { node: null, cells: [], indexOf: new Map(), lit: [], filtered: [], cursor: 0, timer: 0 };

function setUpMap() {
  map.node = $("#map");
  if (!map.node) return;
  map.cells = $$(".cells i", map.node);
  map.cells.forEach((cell, index) => map.indexOf.set(cell, index));
  const cellAt = (event) => map.indexOf.get(event.target.closest(".cells > div")?.firstChild ?? event.target);
  map.lit = map.cells.map(() => true);
  map.node.addEventListener("pointerover", (event) =>
    showTip(event.pointerType === "touch" ? undefined : cellAt(event)),
  );
  for (const type of ["pointerleave", "blur"]) map.node.addEventListener(type, () => showTip());
  map.node.addEventListener("focus", () => map.node.matches(":focus-visible") && moveCursor(map.cursor));
  map.node.addEventListener("click", (event) => cellAt(event) !== undefined && openCell(cellAt(event)));
  map.node.addEventListener("keydown", (event) => {
    const move = {
      ArrowLeft: () => moveCursor(map.cursor - 1),
      ArrowRight: () => moveCursor(map.cursor + 1),
      ArrowUp: () => moveCursor(cellInNextRow(-1)),
      ArrowDown: () => moveCursor(cellInNextRow(1)),
      Home: () => moveCursor(0),
      End: () => moveCursor(map.cells.length - 1),
      Enter: () => openCell(map.cursor),
    }[event.key];
    if (!move || event.altKey || event.metaKey) return;
    event.preventDefault();
    move();
  });
}

function openCell(index) {
  map.cursor = index;
  navigate(formatAddress({ ...address, place: hostPlace(model.targets[index].name) }));
}

function moveCursor(index) {
  if (!map.cells[index]) return;
  $(".cursor", map.node)?.classList.remove("cursor");
  map.cursor = index;
  map.cells[index].classList.add("cursor");
  map.cells[index].scrollIntoView({ block: "nearest" });
  showTip(index);
}

// The cell nearest to the cursor's column, in the row above (-1) or below (1).
function cellInNextRow(step) {
  const from = map.cells[map.cursor].getBoundingClientRect();
  let best = { index: map.cursor, distance: Infinity };
  for (let index = map.cursor + step; map.cells[index]; index += step) {
    const box = map.cells[index].getBoundingClientRect();
    if ((box.top - from.top) * step <= 0) continue;
    if (best.top !== undefined && box.top !== best.top) break;
    const distance = Math.abs(box.left - from.left);
    if (distance < best.distance) best = { index, distance, top: box.top };
  }
  return best.index;
}

function showTip(index) {
  const tip = $("#tip");
  const target = model.targets[index];
  tip.hidden = !target;
  if (!target) return;
  const words = [target.stateWord, target.share, target.detail].filter(Boolean).join(" · ");
  tip.replaceChildren(element("code", {}, target.name), words);
  $("#spoken").textContent = `${target.name}: ${words}`;
  const box = map.cells[index].getBoundingClientRect();
  tip.style.left = `${Math.max(4, Math.min(box.left, innerWidth - tip.offsetWidth - 4))}px`;
  tip.style.top = `${box.top > tip.offsetHeight + 12 ? box.top - tip.offsetHeight - 6 : box.bottom + 6}px`;
}

function lightCells(flags) {
  clearTimeout(map.timer);
  map.cells.forEach((cell, index) => {
    if (map.lit[index] !== flags[index]) cell.classList.toggle("off", !flags[index]);
  });
  map.lit = flags;
}

// Shows where one entry lands, or with none, the filter's result again. The delay lets a pointer pass by.
function spotlight(entry) {
  clearTimeout(map.timer);
  map.timer = setTimeout(() => {
    if (!entry?.members.length) return lightCells(map.filtered);
    const flags = map.cells.map(() => false);
    for (const index of entry.members) flags[index] = map.filtered[index];
    lightCells(flags);
  }, 150);
}

function drawMap(flags, current) {
  if (!map.node) return;
  lightCells((map.filtered = flags));
  for (const cell of $$(".current", map.node)) cell.classList.remove("current");
  for (const target of current) map.cells[target.index].classList.add("current");
}
