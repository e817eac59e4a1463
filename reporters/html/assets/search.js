const noFilter = { q: "", state: [], fleet: [], action: [], cause: "", entry: "" };

// What a search looks through: an entry's or a variant's own words, without the page's labels or folded host names.
function textOf(item) {
  const parts = "summary > .tag, .subject, .field > p, .diff > *, .message, .remark, .hint, .place";
  const isOwn = (node) => node.closest(".variant, .entry") === item.node;
  item.text ??= [
    item.node.dataset.words,
    ...$$(parts, item.node)
      .filter(isOwn)
      .map((node) => node.textContent),
  ]
    .join("\n")
    .toLowerCase();
  return item.text;
}

const escapeRegExp = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

// The numbers that 01-03,07 stands for, with their leading zeros.
function* numbersIn(ranges) {
  const mostNumbers = 20000;
  for (const range of ranges.split(",")) {
    const [first, last = first] = range.split("-");
    for (let n = 0; n <= Math.min(last - first, mostNumbers); n++)
      yield String(Number(first) + n).padStart(first.length, "0");
  }
}

// A term is a word or a "quoted phrase". One with ranges, as in web[01-03], also finds each name that it folds.
function searchTerms(query) {
  return [...query.toLowerCase().matchAll(/"([^"]+)"?|[^\s"]+/g)].slice(0, 30).map((found) => {
    const text = found[1] ?? found[0];
    const parts = text.split(/\[(\d+(?:-\d+)?(?:,\d+(?:-\d+)?)*)\]/);
    const ranges = parts.filter((_, i) => i % 2).map((part) => new Set(numbersIn(part)));
    const shape = new RegExp(parts.map((part, i) => (i % 2 ? "\\[?(\\d+)\\]?" : escapeRegExp(part))).join(""), "g");
    const folds = (other) =>
      [...other.matchAll(shape)].some((name) => ranges.every((range, i) => range.has(name[i + 1])));
    return { text, isIn: (other) => other.includes(text) || (ranges.length > 0 && folds(other)) };
  });
}

// An entry on a target passes if each term is in one or the other, so that
// "ctl01 port" finds the edits to ports on ctl01. The result has the entries
// that pass anywhere, each with the targets that it passes on, their variants that do, and a flag for each target.
function applyFilter(filter) {
  const terms = searchTerms(filter.q);
  // Each term takes one bit of a mask.
  const everyTerm = 2 ** terms.length - 1;
  const maskOf = (holds) => terms.reduce((mask, term, bit) => (holds(term) ? mask | (1 << bit) : mask), 0);
  const masks = model.targets.map((target) =>
    maskOf((term) => {
      target.text ??= [target.name, target.kind, target.fleet].join("\n").toLowerCase();
      return term.text === target.stateWord || term.isIn(target.text);
    }),
  );
  const among = (chosen, value) => !chosen.length || chosen.includes(value);
  const fits = model.targets.map((target) => among(filter.state, target.state) && among(filter.fleet, target.fleet));
  const needsEntry = filter.action.length || filter.cause || filter.entry;
  // The rest of a target's row finds the target, but none of its entries: they may have other causes.
  const rowMask = (target) => maskOf((term) => term.isIn(`${target.reason.join("")}\n${target.detail}`.toLowerCase()));
  const targets = model.targets.map(
    (target, i) => !needsEntry && fits[i] && (masks[i] | rowMask(target)) === everyTerm,
  );

  const known = new Map(); // many entries share one set of targets
  const passingIn = (set, mask) => {
    const key = `${set} ${mask}`;
    if (!known.has(key))
      known.set(
        key,
        model.sets[set].filter((i) => fits[i] && (masks[i] | mask) === everyTerm),
      );
    return known.get(key);
  };
  const variants = new Set();
  const passingInVariants = (entry, set, mask) => {
    const reached = new Set(model.sets[set]);
    const named = entry.variants.filter((variant) => variant.node.id === filter.entry);
    return (named.length ? named : entry.variants).flatMap((variant) => {
      const found = mask | maskOf((term) => term.isIn(textOf(variant)));
      const passing = passingIn(variant.node.dataset.set, found).filter((i) => reached.has(i));
      if (passing.length) variants.add(variant);
      return passing;
    });
  };
  const entries = new Map();
  const narrowsTargets = filter.state.length || filter.fleet.length;
  for (const entry of model.entries) {
    if (filter.action.length && !entry.actions.some((action) => filter.action.includes(action))) continue;
    if (filter.cause && !entry.causes.has(filter.cause)) continue;
    if (filter.entry && !entry.ids.includes(filter.entry)) continue;
    const mask = maskOf((term) => term.isIn(textOf(entry)));
    const set = filter.cause ? entry.causes.get(filter.cause) : entry.node.dataset.set;
    const passing = entry.variants.length ? passingInVariants(entry, set, mask) : passingIn(set, mask);
    if (passing.length || (!entry.members.length && mask === everyTerm && !narrowsTargets)) entries.set(entry, passing);
  }
  for (const passing of new Set(entries.values())) for (const i of passing) targets[i] = true;
  const onlySearches = !narrowsTargets && !needsEntry;
  return { filter, terms, entries, variants, targets, onlySearches, active: terms.length > 0 || !onlySearches };
}

// What an entry counts for on the given targets: each planned resource, as the verdict does, or else just itself.
function itemsOf(entry, members) {
  if (!entry.node.classList.contains("planned")) return [entry.node.id];
  entry.resources ??= $$("[data-target]", entry.node).map((item) => [
    Number(item.dataset.target),
    $("code", item).textContent,
  ]);
  if (!entry.resources.length) entry.resources.push([entry.members[0], $(".address", entry.node).textContent]);
  const passing = new Set(members);
  return entry.resources.filter(([target]) => passing.has(target)).map(String);
}

// Returns, by value, what each chip of a row would select under all filters but those of that row.
function chipItems(result, facet) {
  const { entries, targets } = result.filter[facet].length ? applyFilter({ ...result.filter, [facet]: [] }) : result;
  const items = new Map();
  const add = (value, item) => items.set(value, (items.get(value) ?? new Set()).add(item));
  if (facet !== "action") {
    for (const target of model.targets) if (targets[target.index]) add(target[facet], target.index);
    return items;
  }
  for (const [entry, members] of entries) {
    for (const action of entry.actions) for (const item of itemsOf(entry, members)) add(action, item);
  }
  return items;
}

function* textNodes(root) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) yield walker.currentNode;
}

function highlightTerms(terms) {
  if (!CSS.highlights) return;
  const found = new Highlight();
  CSS.highlights.set("found", found);
  if (!terms.length) return;
  const pattern = new RegExp(terms.map((term) => escapeRegExp(term.text)).join("|"), "gi");
  for (const root of $$(`${shownEntries}, .view:not([hidden]) td`)) {
    for (const text of textNodes(root)) {
      for (const { 0: word, index } of text.data.matchAll(pattern)) {
        if (found.size >= 2000) return;
        found.add(
          new StaticRange({
            startContainer: text,
            startOffset: index,
            endContainer: text,
            endOffset: index + word.length,
          }),
        );
      }
    }
  }
}
