// wanted is the name of a target that the list of targets must reach.
function draw(wanted) {
  const view = currentView();
  const result = applyFilter(controlled());
  const name = hostAt(address.place);
  const current = model.targets.filter((target) => target.name === name);
  document.body.dataset.view = view;
  for (const section of $$(".view")) section.hidden = section.id !== `${view}-view`;
  const counts = {
    edits: [...result.entries.keys()].filter((entry) => entry.isEdit).length,
    hosts: result.targets.filter(Boolean).length,
    files: drawFiles(result),
  };
  if (view === "edits") drawEdits(result, linkedEntry());
  if (view === "hosts") drawHosts(result, wanted);
  if (view === "host") drawHost(name, current, address);
  drawMap(result.targets, current);
  drawChips(result);
  drawControls(view, result, counts);
  highlightTerms(result.terms);
}

function drawChips(result) {
  for (const facet of ["state", "fleet", "action"]) {
    const items = chipItems(result, facet);
    for (const chip of $$(`[data-filter=${facet}]`)) {
      chip.ariaPressed = result.filter[facet].includes(chip.value);
      chip.classList.toggle("none", !items.has(chip.value));
      $("b", chip).textContent = number(items.get(chip.value)?.size ?? 0);
    }
  }
}

function drawControls(view, result, counts) {
  const { filter } = result;
  for (const tab of $$(".tabs a")) {
    const place = tab.dataset.place;
    tab.href = formatAddress({ ...filter, place });
    tab.ariaCurrent = place === filter.place ? "page" : null;
    $("span", tab).textContent = number(counts[place]);
  }
  if ($("#search").value !== filter.q) $("#search").value = filter.q;

  const entry = model.entries.find(({ ids }) => ids.includes(filter.entry))?.node;
  const subject = entry && ($(".address", entry) ?? $(".subject", entry)).textContent.slice(0, 80);
  const narrowed = (lead, text) => (text ? [lead, element("code", {}, text)] : []);
  $("#status").replaceChildren(
    result.active ? `${number(counts.hosts)} of ${count(model.targets.length, model.noun)}` : "",
    ...narrowed(", reached by ", filter.cause),
    ...narrowed(filter.entry.startsWith("with-") ? ", in the group of " : ", with ", subject),
  );
  const placeIsGone = view === "edits" && address.place !== "edits" && !linkedEntry();
  const causeIsGone = filter.cause && !model.entries.some(({ causes }) => causes.has(filter.cause));
  $("#gone").hidden = !(placeIsGone || causeIsGone || (filter.entry && !entry));
  $("#clear").hidden = !result.active;
  $("#copy").hidden = view !== "hosts" || !counts.hosts || !navigator.clipboard;
  $("#expand").hidden = !folds().length;
  $("#no-edits")?.toggleAttribute("hidden", result.active);
  drawNothing(view, result, { ...counts, edits: result.entries.size });
  labelExpand();
}

// An empty view names the others that have something.
function drawNothing(view, result, counts) {
  const others = $$(".tabs a").filter((tab) => counts[tab.dataset.place] > 0);
  $("#nothing").hidden = !result.active || view === "host" || counts[view] > 0;
  $("#nothing").replaceChildren(
    "Nothing in this view matches.",
    ...others.flatMap((tab) => [
      " ",
      element("a", { href: tab.getAttribute("href") }, `See the ${tab.firstChild.data.trim().toLowerCase()}.`),
    ]),
  );
}

const folds = () => $$(`${shownEntries} > details`);

function labelExpand() {
  $("#expand").textContent = folds().every((fold) => fold.open) ? "Collapse all" : "Expand all";
}

function toggleAll() {
  const open = !folds().every((fold) => fold.open);
  for (const fold of folds()) fold.open = open;
  labelExpand();
}

function setTheme(theme) {
  try {
    if (theme) localStorage.setItem("fleetdiff-theme", theme);
    theme ??= localStorage.getItem("fleetdiff-theme");
  } catch {
    // Without storage, the choice lasts as long as the page.
  }
  if (theme) document.documentElement.dataset.theme = theme;
}

function toggleTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  setTheme((document.documentElement.dataset.theme ?? system) === "dark" ? "light" : "dark");
}

async function copyNames() {
  const names = new Set(worstFirst(applyFilter(controlled()).targets).map((target) => target.name));
  const copied = await navigator.clipboard.writeText([...names, ""].join("\n")).then(
    () => true,
    () => false,
  );
  $("#status").textContent = copied ? `Copied ${count(names.size, "name")}` : "The browser did not allow copying";
}

const lines = () =>
  $$(`${shownEntries} > details > summary, #every-host a, #files-view td:nth-child(2) a`).filter((line) =>
    line.checkVisibility(),
  );

function focusNext(step) {
  const all = lines();
  const from = all.findIndex((line) => line.closest(".entry, tr").contains(document.activeElement));
  const next = all[from < 0 ? 0 : from + step];
  next?.scrollIntoView({ block: "nearest" });
  next?.focus({ preventScroll: true });
}

// Enter in the search opens the only target that it found, and otherwise goes to the first line.
function leaveSearch() {
  if (currentView() === "hosts" && lines().length === 1) lines()[0].click();
  else focusNext(1);
}

function clearFilters() {
  if (applyFilter(controlled()).active) refine(noFilter);
}

const shortcuts = {
  "/": () => $("#search").select() ?? $("#search").focus(),
  j: () => focusNext(1),
  k: () => focusNext(-1),
  x: toggleAll,
  e: () => go({ place: "edits" }),
  h: () => go({ place: "hosts" }),
  f: () => isView("files") && go({ place: "files" }),
  m: () => map.node?.focus(),
  n: () => $("#host-view:not([hidden]) [rel=next]")?.click(),
  p: () => $("#host-view:not([hidden]) [rel=prev]")?.click(),
  t: toggleTheme,
  "?": () => $("#help").showModal(),
  Escape: clearFilters,
};

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || $("#help").open) return;
  if (event.target === $("#search")) {
    if (event.key !== "Enter" && event.key !== "Escape") return;
    event.preventDefault();
    if (event.key === "Enter") return leaveSearch();
    if (event.target.value) refine({ q: "" }, true);
    return $(".tabs [aria-current]").focus({ preventScroll: true });
  }
  if (!Object.hasOwn(shortcuts, event.key)) return;
  event.preventDefault();
  shortcuts[event.key]();
}

setTheme();
addEventListener("DOMContentLoaded", () => {
  loadModel();
  setUpMap();
  $("#search").oninput = (event) => refine({ q: event.target.value }, true);
  for (const chip of $$("[data-filter]")) {
    chip.onclick = () => {
      const chosen = controlled()[chip.dataset.filter];
      refine({
        [chip.dataset.filter]: chosen.includes(chip.value)
          ? chosen.filter((value) => value !== chip.value)
          : [...chosen, chip.value],
      });
    };
  }
  $("#clear").onclick = clearFilters;
  $("#expand").onclick = toggleAll;
  $("#copy").onclick = copyNames;
  $("#theme").onclick = toggleTheme;
  $("#keys").onclick = shortcuts["?"];
  $("#close").onclick = () => $("#help").close();
  $("main").addEventListener("click", (event) => event.target.closest("summary") && setTimeout(labelExpand));
  const entryOf = new Map(model.entries.map((entry) => [$("summary", entry.node), entry]));
  for (const group of model.groups) entryOf.set($("header", group.node), group);
  for (const type of ["pointerover", "focusin"]) {
    addEventListener(
      type,
      (event) => event.pointerType !== "touch" && spotlight(entryOf.get(event.target.closest?.("summary, header"))),
    );
  }
  addEventListener("keydown", onKey);
  setUpNavigation();
});
