// Long lists are shown a part at a time; search and filters always cover all of them.
const entriesAtOnce = 25;
const variantsAtOnce = 3;
const hostsAtOnce = 100;
const shownEntries = ".view:not([hidden]) .group:not(.later) .entry:not(.later)";

// How much of each long list is shown, by its name, where that is more than at first.
let lengths = {};

// Returns the part of a list that is shown, which reaches as far as wanted, and a button for the rest.
function firstPart(name, items, atOnce, noun, wanted = -1) {
  const length = Math.max(lengths[name] ?? atOnce, wanted + 1);
  if (length > atOnce) lengths[name] = length;
  if (items.length <= length) return [items, ""];
  const more = element("button", { className: "more" }, `Show more (${count(items.length - length, noun)} left)`);
  more.onclick = () => {
    const place = stops().indexOf(more);
    lengths[name] = length * 4;
    draw();
    stops()[place]?.focus({ preventScroll: true });
  };
  return [items.slice(0, length), more];
}

function showReach(root, reached, members) {
  const part = $(".part", root);
  if (part) part.textContent = reached < members.length ? `${number(reached)} of ` : "";
}

function drawVariants(entry, result) {
  const passing = entry.variants.filter((variant) => result.variants.has(variant));
  const linked = passing.findIndex((variant) => variant.node.id === address.place);
  const [part, more] = firstPart(entry.node.id, passing, variantsAtOnce, "variant", linked);
  const shown = new Set(part);
  for (const variant of entry.variants) variant.node.classList.toggle("later", !shown.has(variant));
  $(".fields", entry.node).after(more);
}

function drawGroup(group, result, linked) {
  const passing = group.entries.filter((entry) => result.entries.has(entry));
  const [part, more] = firstPart(group.node.id, passing, entriesAtOnce, "line", passing.indexOf(linked));
  const shown = new Set(part);
  for (const entry of group.entries) entry.node.classList.toggle("later", !shown.has(entry));
  for (const entry of shown) showReach(entry.node, result.entries.get(entry).length, entry.members);
  for (const entry of shown) if (entry.variants.length) drawVariants(entry, result);
  const reachOf = (entries) => new Set([...new Set(entries.map((entry) => result.entries.get(entry)))].flat()).size;
  showReach($("header", group.node), result.active ? reachOf(passing) : Infinity, group.members);
  group.node.append(more);
}

function drawEdits(result, linked) {
  for (const more of $$("#edits-view .more")) more.remove();
  const passing = model.groups.filter((group) => group.entries.some((entry) => result.entries.has(entry)));
  const [part, more] = firstPart(
    "groups",
    passing,
    entriesAtOnce,
    "group",
    passing.findIndex((group) => group.entries.includes(linked)),
  );
  const shown = new Set(part);
  for (const group of model.groups) group.node.classList.toggle("later", !shown.has(group));
  for (const group of shown) drawGroup(group, result, linked);
  $("#edits-view").append(more);
  // A filter that has narrowed to a few entries shows what it found in them.
  if (result.active && result.entries.size <= 10)
    for (const entry of result.entries.keys()) $("details", entry.node).open = true;
}

// Go has split the sentence at its backticks: every other part is a name.
const sentence = (parts) => parts.map((part, i) => (i % 2 ? element("code", {}, part) : part));

const stateLabel = (target) => [element("i", { className: `cell ${target.cell}` }), target.stateWord];

function worstFirst(flags) {
  return model.targets.filter((target) => flags[target.index]).sort((a, b) => a.rank - b.rank || b.percent - a.percent);
}

// The link carries the filter, for the steps to the next and previous target.
const hostLink = (target, filter = noFilter) =>
  element("a", { href: formatAddress({ ...filter, place: hostPlace(target.name) }) }, element("code", {}, target.name));

// wanted is the name of a target whose row must be among those shown.
function drawHosts(result, wanted) {
  const targets = worstFirst(result.targets);
  const [part, more] = firstPart(
    "hosts",
    targets,
    hostsAtOnce,
    model.noun,
    targets.findIndex((target) => target.name === wanted),
  );
  const cell = (className, ...children) => element("td", { className }, ...children);
  $("#every-host tbody").replaceChildren(
    ...part.map((target) =>
      element(
        "tr",
        {},
        cell("", hostLink(target, result.filter)),
        cell("state", ...stateLabel(target)),
        cell("number", target.share, element("div", { className: "quiet detail" }, target.detail)),
        cell("quiet reason", ...sentence(target.reason)),
      ),
    ),
  );
  $("#every-host").hidden = !targets.length;
  $("#hosts-view .more")?.remove();
  $("#hosts-view").append(more);
}

// A file shows with those of its lines that cause an entry which passes, or whole if the search finds the file itself.
function drawFiles(result) {
  const passing = new Set();
  for (const [entry, members] of result.active ? result.entries : []) {
    const passes = new Set(entry.causes.size > 1 ? members : []);
    for (const [cause, set] of entry.causes) {
      if (entry.causes.size === 1 || model.sets[set].some((i) => passes.has(i))) passing.add(cause);
    }
  }
  for (const file of model.files) {
    const text = `${file.dataset.file}\n${$(".tag", file)?.textContent}`.toLowerCase();
    const found = result.onlySearches && result.terms.every((term) => term.isIn(text));
    const lines = $$("[data-cause]", file);
    for (const line of lines) line.hidden = !found && !passing.has(line.dataset.cause);
    file.hidden = !found && lines.every((line) => line.hidden);
  }
  const shown = model.files.filter((file) => !file.hidden).length;
  $("#files-view .list")?.toggleAttribute("hidden", !shown);
  return shown;
}
