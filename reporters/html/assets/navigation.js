// The address holds the place (#edits, #hosts, #files, #host-NAME or an entry's id), then any filters as a query.
// Each entry of the history also remembers how far its lists reached, its position and its focus.
let address = { ...noFilter, place: "edits" };

function readAddress(hash) {
  const [, place, query] = hash.match(/^#?([^?]*)\??(.*)$/s);
  const params = new URLSearchParams(query);
  const list = (key) => params.get(key)?.split(",").filter(Boolean) ?? [];
  return {
    place: place || "edits",
    q: params.get("q") ?? "",
    state: list("state"),
    fleet: list("fleet"),
    action: list("action"),
    cause: params.get("cause") ?? "",
    entry: params.get("entry") ?? "",
  };
}

function formatAddress({ place, ...filter }) {
  const query = new URLSearchParams(Object.entries(filter).filter(([, value]) => value.length)).toString();
  return `#${place}${query && "?"}${query}`;
}

const hostPlace = (name) => `host-${encodeURIComponent(name)}`;

// The name of the target at a place, if it is one.
function hostAt(place) {
  if (!place.startsWith("host-")) return undefined;
  const name = place.slice("host-".length);
  try {
    return decodeURIComponent(name);
  } catch {
    return name; // typed with a bare %
  }
}

const linkedEntry = () =>
  model.entries.find((entry) => [entry, ...entry.variants].some(({ node }) => node.id === address.place));

const isView = (place) => $$(".tabs a").some((tab) => tab.dataset.place === place);

function currentView() {
  if (hostAt(address.place) !== undefined) return "host";
  return isView(address.place) ? address.place : "edits";
}

// What the controls show and start from. On a target's own view they are blank, and lead to the list of targets.
function controlled() {
  return currentView() === "host" ? { ...noFilter, place: "hosts" } : { ...address, place: currentView() };
}

// All that can have the focus in the current view, in order.
const stops = () => $$("a, button, input, summary, #map").filter((stop) => !stop.closest(".view[hidden], .later"));

function writeHistory(method, ...parameters) {
  try {
    history[method](...parameters);
  } catch {
    // A sandboxed frame may refuse; the page works on without the address.
  }
}

function remember() {
  writeHistory("replaceState", { lengths, scroll: scrollY, focus: stops().indexOf(document.activeElement) }, "");
}

// Set while the newest entry of the history is a search, so that Back undoes all of it and not each keystroke.
let typing = false;

function navigate(hash, { isTyped = false, reveal = true } = {}) {
  const replaces = (isTyped && typing) || hash === formatAddress(address);
  if (!replaces) remember();
  writeHistory(replaces ? "replaceState" : "pushState", null, "", hash);
  arrive(hash, null, reveal);
  typing = isTyped;
}

const go = (changes) => navigate(formatAddress({ ...controlled(), ...changes }));

const refine = (changes, isTyped) =>
  navigate(formatAddress({ ...controlled(), ...changes }), { isTyped, reveal: false });

// reveal brings the results into sight even if they start far down the screen.
function arrive(hash, memory, reveal) {
  const leftHost = hostAt(address.place);
  const wasFocused = document.activeElement;
  [address, lengths, typing] = [readAddress(hash), memory?.lengths ?? {}, false];
  draw(memory || !reveal ? undefined : leftHost);
  $(".linked")?.classList.remove("linked");
  const linked = linkedEntry()?.node;
  if (linked) {
    $("details", linked).open = true;
    linked.classList.add("linked");
  }
  if (memory) {
    scrollTo(0, memory.scroll);
    stops()[memory.focus]?.focus({ preventScroll: true });
  } else if (linked) {
    document.getElementById(address.place).scrollIntoView();
    $("summary", linked).focus({ preventScroll: true });
  } else {
    const top = $("main").getBoundingClientRect().top;
    if (top < 0 || (reveal && top > innerHeight / 2)) $("main").scrollIntoView();
  }
  const opensPage = wasFocused === document.body && leftHost === undefined && currentView() !== "host";
  if (!linked && !opensPage && (reveal || memory || !wasFocused.checkVisibility())) placeFocus(leftHost, memory);
}

// The focus must not stay on what is gone, or the keyboard starts again from the top of the page.
function placeFocus(leftHost, memory) {
  const focused = document.activeElement;
  if (focused === map.node) return;
  if (currentView() === "host") return $("#host-view h2")?.focus({ preventScroll: true });
  if (focused !== document.body && focused.checkVisibility()) return;
  const row = $$("#hosts-view:not([hidden]) #every-host a").find((link) => link.textContent === leftHost);
  if (row && !memory) row.scrollIntoView({ block: "center" });
  (row ?? $(".tabs [aria-current]"))?.focus({ preventScroll: true });
}

// The toolbar sticks to the top, and the browser would leave what has the focus beneath it.
function keepFocusInSight({ target }) {
  if (!target.matches(".view :focus-visible, .filters :focus-visible")) return;
  const hidden = $(".toolbar").getBoundingClientRect().bottom - target.getBoundingClientRect().top;
  if (hidden > 0 && getComputedStyle($(".toolbar")).position === "sticky") scrollBy(0, -hidden - 8);
}

function setUpNavigation() {
  history.scrollRestoration = "manual";
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(link.getAttribute("href"));
  });
  addEventListener("popstate", (event) => arrive(location.hash, event.state, true));
  addEventListener("pagehide", remember);
  // While it loads, the browser takes the focus off whatever the address names.
  addEventListener("load", () => $(".linked summary")?.focus({ preventScroll: true }));
  addEventListener("focusin", keepFocusInSight);
  arrive(location.hash, history.state, Boolean(location.hash));
}
