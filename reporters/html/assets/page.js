
const noFilter = { q: "", state: [], action: [], cause: "", entry: "" };
let address = readAddress();

const addressWith = (changes) => formatAddress({ ...address, ...changes });

function go(changes) {
  location.hash = addressWith(changes);
}

// Filters replace the address, so that Back leaves a view and does not undo each keystroke.
function refine(changes) {
  const place = linkedEntry() ? "edits" : address.place;
  address = { ...address, place, ...changes };
  try {
    history.replaceState(null, "", formatAddress(address));
  } catch {
    // A sandboxed frame may refuse; the page works on without the address.
  }
  draw();
}

const linkedEntry = () => model.entries.find((entry) => entry.node.id === address.place);

function currentView() {
  if (address.place.startsWith("host-")) return "host";
  return $$(".view").some((view) => view.id === `${address.place}-view`) ? address.place : "edits";
}

function draw() {
  const view = currentView();
  const result = applyFilter(address);
  const name = view === "host" ? placeName(address.place) : null;
  const current = model.targets.filter((target) => target.name === name);
  for (const section of $$(".view")) section.hidden = section.id !== `${view}-view`;
  const counts = {
    edits: [...result.entries.keys()].filter((entry) => entry.action).length,
    hosts: result.targets.filter(Boolean).length,
    causes: drawCauses(result),
  };
  if (view === "edits") drawEdits(result, linkedEntry());
  if (view === "hosts") drawHosts(result);
  if (view === "host") drawHost(name, current, result);
  drawMap(result.targets, current);
  drawControls(view, result, counts);
  highlightTerms(result.terms);
}

function drawControls(view, result, counts) {
  for (const tab of $$(".tabs a")) {
    const place = tab.dataset.place;
    tab.href = addressWith({ place });
    tab.ariaCurrent = place === (view === "host" ? "hosts" : view) ? "page" : null;
    $("span", tab).textContent = number(counts[place]);
  }
  for (const chip of $$("[data-filter]")) chip.ariaPressed = address[chip.dataset.filter].includes(chip.value);
  if ($("#search").value !== address.q) $("#search").value = address.q;

  const source = address.cause ? $$("#causes-view [data-cause]").find((row) => row.dataset.cause === address.cause) : document.getElementById(address.entry);
  const narrowed = source && $(address.cause ? ".place" : ".subject", source);
  $("#status").replaceChildren(
    result.active ? `${number(counts.hosts)} of ${count(model.targets.length, model.noun)}` : "",
    ...(narrowed ? [address.cause ? ", through " : ", with ", element("code", {}, ($(".address", narrowed) ?? narrowed).textContent.slice(0, 80))] : []));
  $("#clear").hidden = !result.active;
  $("#copy").hidden = view !== "hosts" || !counts.hosts || !navigator.clipboard;
  $("#expand").hidden = !visibleEntries().length;
  $("#nothing").hidden = !result.active || view === "host" || (view === "edits" ? result.entries.size : counts[view]) > 0;
  $("#no-edits")?.toggleAttribute("hidden", result.active);
  labelExpand();
}

const visibleEntries = () => $$(shownEntries);

function labelExpand() {
  $("#expand").textContent = visibleEntries().every((entry) => entry.open) ? "Collapse all" : "Expand all";
}

function toggleAll() {
  const entries = visibleEntries();
  const open = !entries.every((entry) => entry.open);
  for (const entry of entries) entry.open = open;
  labelExpand();
}

function arrive() {
  address = readAddress();
  draw();
  $(".linked")?.classList.remove("linked");
  const linked = linkedEntry()?.node;
  if (linked) {
    linked.open = true;
    linked.classList.add("linked");
    $("summary", linked).focus({ preventScroll: true });
    linked.scrollIntoView();
  } else if (location.hash) {
    const top = $("main").getBoundingClientRect().top;
    if (top < 0 || top > innerHeight / 2) $("main").scrollIntoView();
    if (document.activeElement !== map.node) $("#host-view:not([hidden]) h2")?.focus({ preventScroll: true });
  }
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
  const names = new Set(worstFirst(applyFilter(address).targets).map((target) => target.name));
  const copied = await navigator.clipboard.writeText([...names, ""].join("\n")).then(() => true, () => false);
  $("#status").textContent = copied ? `Copied ${count(names.size, "name")}` : "The browser did not allow copying";
}

function focusNext(step) {
  const stops = $$(`${shownEntries} > summary, #every-host a, #causes-view .state a`).filter((stop) => stop.offsetParent);
  const from = stops.findIndex((stop) => stop.closest(".entry, tr").contains(document.activeElement));
  const next = stops[from < 0 ? 0 : from + step];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

const shortcuts = {
  "/": () => $("#search").select() ?? $("#search").focus(),
  j: () => focusNext(1),
  k: () => focusNext(-1),
  x: toggleAll,
  e: () => go({ place: "edits" }),
  h: () => go({ place: "hosts" }),
  c: () => $("#causes-view") && go({ place: "causes" }),
  m: () => map.node?.focus(),
  n: () => $("#host-view:not([hidden]) [rel=next]")?.click(),
  p: () => $("#host-view:not([hidden]) [rel=prev]")?.click(),
  t: toggleTheme,
  "?": () => $("#help").showModal(),
  Escape: () => refine(noFilter),
};

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || $("#help").open) return;
  if (event.target === $("#search")) {
    if (event.key === "Escape") event.target.blur();
    if (event.key !== "Enter" && event.key !== "Escape") return;
    event.preventDefault();
    return event.key === "Enter" ? focusNext(1) : refine({ q: "" });
  }
  if (!Object.hasOwn(shortcuts, event.key)) return;
  event.preventDefault();
  shortcuts[event.key]();
}

setTheme();
addEventListener("DOMContentLoaded", () => {
  loadModel();
  setUpMap();
  $("#search").oninput = (event) => refine({ q: event.target.value });
  for (const chip of $$("[data-filter]")) {
    chip.onclick = () => {
      const chosen = address[chip.dataset.filter];
      refine({ [chip.dataset.filter]: chosen.includes(chip.value) ? chosen.filter((value) => value !== chip.value) : [...chosen, chip.value] });
    };
  }
  $("#clear").onclick = () => refine(noFilter);
  $("#expand").onclick = toggleAll;
  $("#copy").onclick = copyNames;
  $("#theme").onclick = toggleTheme;
  $("#keys").onclick = shortcuts["?"];
  $("#close").onclick = () => $("#help").close();
  $("main").addEventListener("click", (event) => event.target.closest("summary") && setTimeout(labelExpand));
  const entryOf = new Map(model.entries.map((entry) => [$("summary", entry.node), entry]));
  for (const group of model.groups) entryOf.set($("header", group.node), group);
  for (const type of ["pointerover", "focusin"]) {
    addEventListener(type, (event) => event.pointerType !== "touch" && spotlight(entryOf.get(event.target.closest?.("summary, header"))));
  }
  addEventListener("keydown", onKey);
  addEventListener("hashchange", arrive);
  arrive();
});
