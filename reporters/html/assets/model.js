"use strict";
// The page arrives whole; these scripts, joined into one, only filter and rearrange it.
// Text from the report enters the document through text nodes alone.

document.documentElement.classList.add("js");

const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
const number = (n) => n.toLocaleString("en");
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Targets are in the order of the map's cells. Entries are failures, edits and notes.
const model = { noun: "", targets: [], entries: [], groups: [] };

function loadModel() {
  const data = JSON.parse($("#data").textContent);
  model.noun = data.noun;
  model.targets = data.names.map((name, index) => {
    const profile = data.profiles[data.profileOf[index]];
    return { ...profile, index, name, text: `${name}\n${profile.kind}`.toLowerCase() };
  });
  const sets = data.sets.map((runs) => {
    const members = [];
    for (let i = 0; i < runs.length; i += 2) {
      for (let n = 0; n < runs[i + 1]; n++) members.push(runs[i] + n);
    }
    return members;
  });
  model.groups = $$("#edits-view .group").map((node) => ({
    node,
    members: sets[node.dataset.set] ?? [],
    entries: $$(".entry", node).map((entry) => ({
      node: entry,
      ids: [entry.id, node.id],
      members: sets[entry.dataset.set],
      action: entry.dataset.verb,
      causes: $$("[data-cause]", entry).map((item) => item.dataset.cause),
    })),
  }));
  model.entries = model.groups.flatMap((group) => group.entries);
}

// What a search looks through: the entry's own words, without the page's labels or its folded host names.
function entryText(entry) {
  entry.text ??= $$(".subject, .field > p, .diff > *, .message, .remark, .hint, .place", entry.node)
    .map((node) => node.textContent).join("\n").toLowerCase();
  return entry.text;
}

// A term is a word or a "quoted phrase". Each takes one bit of a mask.
function searchTerms(query) {
  return [...query.toLowerCase().matchAll(/"([^"]+)"?|[^\s"]+/g)].map((found) => found[1] ?? found[0]).slice(0, 30);
}

// An entry on a target passes if each term is in one or the other, so that
// "ctl01 port" finds the edits to ports on ctl01. The result has the entries
// that pass anywhere, each with the targets that it passes on, and a flag for each target.
function applyFilter(filter) {
  const terms = searchTerms(filter.q);
  const everyTerm = 2 ** terms.length - 1;
  const maskOf = (text) => terms.reduce((mask, term, bit) => (text.includes(term) ? mask | (1 << bit) : mask), 0);
  const masks = model.targets.map((target) => maskOf(target.text));
  const stateFits = model.targets.map((target) => !filter.state.length || filter.state.includes(target.state));
  const needsEntry = filter.action.length || filter.cause || filter.entry;
  const targets = model.targets.map((_, i) => !needsEntry && stateFits[i] && masks[i] === everyTerm);

  const entries = new Map();
  const known = new Map(); // many entries share one set of targets
  for (const entry of model.entries) {
    if (filter.action.length && !filter.action.includes(entry.action)) continue;
    if (filter.cause && !entry.causes.includes(filter.cause)) continue;
    if (filter.entry && !entry.ids.includes(filter.entry)) continue;
    const mask = terms.length ? maskOf(entryText(entry)) : 0;
    const key = `${entry.node.dataset.set} ${mask}`;
    if (!known.has(key)) {
      const passing = entry.members.filter((i) => stateFits[i] && (masks[i] | mask) === everyTerm);
      for (const i of passing) targets[i] = true;
      known.set(key, passing);
    }
    if (known.get(key).length || (!entry.members.length && mask === everyTerm && !filter.state.length)) entries.set(entry, known.get(key));
  }
  return { terms, entries, targets, active: Boolean(terms.length || filter.state.length || needsEntry) };
}

// The address holds all of the page's state: #edits, #hosts, #causes, #host-NAME
// or an entry's id, then any filters as a query.
function readAddress() {
  const [, place, query] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  const params = new URLSearchParams(query);
  const list = (key) => params.get(key)?.split(",").filter(Boolean) ?? [];
  return {
    place: place || "edits",
    q: params.get("q") ?? "",
    state: list("state"),
    action: list("action"),
    cause: params.get("cause") ?? "",
    entry: params.get("entry") ?? "",
  };
}

function formatAddress({ place, ...filter }) {
  const query = new URLSearchParams(Object.entries(filter).filter(([, value]) => value.length)).toString();
  return `#${place}${query && "?"}${query}`;
}

const hostPlace = (target) => `host-${encodeURIComponent(target.name)}`;

function placeName(place) {
  const name = place.slice("host-".length);
  try {
    return decodeURIComponent(name);
  } catch {
    return name; // typed with a bare %
  }
}
