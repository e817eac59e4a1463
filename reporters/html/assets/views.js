
// Long lists are shown a part at a time; search and filters always cover all of them.
const entriesAtOnce = 25;
const hostsAtOnce = 100;
const shownEntries = ".view:not([hidden]) .group:not(.later) .entry:not(.later)";

function moreButton(left, noun, showMore) {
  if (left <= 0) return "";
  return element("button", { className: "more", onclick: showMore }, `Show more (${count(left, noun)} left)`);
}

function showReach(root, reached, members) {
  const part = $(".part", root);
  if (part) part.textContent = reached < members.length ? `${number(reached)} of ` : "";
}

function drawGroup(group, result, limit) {
  const passing = group.entries.filter((entry) => result.entries.has(entry));
  const shown = new Set(passing.slice(0, limit));
  for (const entry of group.entries) entry.node.classList.toggle("later", !shown.has(entry));
  for (const entry of shown) showReach(entry.node, result.entries.get(entry).length, entry.members);
  const reachOf = (entries) => new Set([...new Set(entries.map((entry) => result.entries.get(entry)))].flat()).size;
  showReach($("header", group.node), result.active ? reachOf(passing) : Infinity, group.members);
  $(".more", group.node)?.remove();
  group.node.append(moreButton(passing.length - limit, "line", () => {
    drawGroup(group, result, limit * 4);
    $("summary", passing[limit].node).focus({ preventScroll: true });
    highlightTerms(result.terms);
  }));
}

function drawEdits(result, linked, limit = entriesAtOnce) {
  const passing = model.groups.filter((group) => group.entries.some((entry) => result.entries.has(entry)));
  limit = Math.max(limit, passing.findIndex((group) => group.entries.includes(linked)) + 1);
  const shown = new Set(passing.slice(0, limit));
  for (const group of model.groups) group.node.classList.toggle("later", !shown.has(group));
  for (const group of shown) drawGroup(group, result, Math.max(entriesAtOnce, group.entries.indexOf(linked) + 1));
  $("#edits-view > .more")?.remove();
  $("#edits-view").append(moreButton(passing.length - limit, "group", () => {
    drawEdits(result, linked, limit * 4);
    $(".entry:not(.later) > summary", passing[limit].node).focus({ preventScroll: true });
    highlightTerms(result.terms);
  }));
  // A search that has narrowed to a few entries shows what it found in them.
  if (result.terms.length && result.entries.size <= 10) for (const entry of result.entries.keys()) entry.node.open = true;
}

// Go has split the sentence at its backticks: every other part is a name.
const sentence = (parts) => parts.map((part, i) => (i % 2 ? element("code", {}, part) : part));

const stateLabel = (target) => [element("i", { className: `cell ${target.cell}` }), target.state];

function worstFirst(flags) {
  return model.targets.filter((target) => flags[target.index]).sort((a, b) => a.rank - b.rank || b.percent - a.percent);
}

function drawHosts(result, limit = hostsAtOnce) {
  const targets = worstFirst(result.targets);
  const cell = (className, ...children) => element("td", { className }, ...children);
  $("#every-host tbody").replaceChildren(...targets.slice(0, limit).map((target) => element("tr", {},
    cell("", element("a", { href: addressWith({ place: hostPlace(target) }) }, element("code", {}, target.name))),
    cell("state", ...stateLabel(target)),
    cell("number", target.share),
    cell("wide quiet detail", element("span", {}, target.detail)),
    Object.assign(cell("wide quiet reason", ...sentence(target.reason)), { title: target.reason.join("") }))));
  $("#every-host").hidden = !targets.length;
  $("#hosts-view .more")?.remove();
  $("#hosts-view").append(moreButton(targets.length - limit, model.noun, () => {
    drawHosts(result, limit * 4);
    $$("#every-host tbody a")[limit].focus({ preventScroll: true });
  }));
}

function drawCauses(result) {
  const passing = new Set([...result.entries.keys()].flatMap((entry) => entry.causes));
  for (const row of $$("#causes-view [data-cause]")) row.hidden = !passing.has(row.dataset.cause);
  if ($("#causes-view")) $("#causes-view .list").hidden = !passing.size;
  return passing.size;
}

// A copy of an entry or a heading as one target has it: with its name for the marks, and its resources alone.
function copyFor(target, node, members) {
  const copy = node.cloneNode(true);
  copy.removeAttribute("id");
  copy.classList.remove("later", "linked");
  for (const part of $$(".shared", copy)) part.remove();
  for (const item of $$("[data-target]", copy)) if (Number(item.dataset.target) !== target.index) item.remove();
  const resources = $$("[data-target] code", copy);
  if (resources.length) {
    $(".address", copy).textContent = resources[0].textContent;
    $(".resources summary", copy).textContent = `${number(resources.length)} with this edit`;
    Object.assign($(".others", copy), { textContent: `and ${number(resources.length - 1)} more`, hidden: resources.length === 1 });
  }
  const others = members.length - 1;
  $(".reach", copy)?.replaceChildren(others ? `Here and on ${count(others, `other ${target.noun}`)}` : "Only here");
  if ("perHost" in copy.dataset) {
    const names = { "‹host›": target.name, "‹shortname›": target.name.split(".")[0] };
    for (const text of textNodes(copy)) text.data = text.data.replace(/‹host›|‹shortname›/g, (mark) => names[mark]);
  }
  return copy;
}

function groupOn(group, target, result, limit = entriesAtOnce) {
  const entries = group.entries.filter((entry) => result.entries.has(entry) && entry.members.includes(target.index));
  if (!entries.length) return "";
  const copies = entries.slice(0, limit).map((entry) => copyFor(target, entry.node, entry.members));
  if (copies.length <= 3) for (const copy of copies) copy.open = true;
  const section = element("section", { className: "group" },
    copyFor(target, $("header", group.node), group.members),
    element("div", { className: "entries card" }, ...copies),
    moreButton(entries.length - limit, "line", () => section.replaceWith(groupOn(group, target, result, limit * 4))));
  return section;
}

function profileOf(target) {
  const facts = [
    ["State", ...stateLabel(target)],
    ["Changed", [target.share, target.detail].filter(Boolean).join(" · ")],
    ["Kind", target.kind],
    ["Engine", target.engine],
    [target.selected ? "Selected because" : "Not evaluated", ...sentence(target.reason)],
  ].filter(([, ...content]) => content.some(Boolean));
  return element("div", { className: "profile card" },
    element("h2", { tabIndex: -1 }, target.name),
    element("dl", {}, ...facts.flatMap(([label, ...content]) => [
      element("dt", {}, label),
      element("dd", { className: label === "State" ? "state" : "" }, ...content),
    ])));
}

// Several engines may know one name, and each gets its part of the view.
function drawHost(name, targets, result) {
  const order = worstFirst(result.targets);
  const position = order.indexOf(targets[0]);
  const step = (offset, rel, label) => {
    let index = position + offset;
    while (order[index]?.name === name) index += offset;
    return position >= 0 && order[index] ? element("a", { rel, href: addressWith({ place: hostPlace(order[index]) }) }, label) : "";
  };
  $("#host-view").replaceChildren(
    element("p", { className: "steps" },
      element("a", { href: addressWith({ place: "hosts" }) }, `All ${model.noun}s`), step(-1, "prev", "← Previous"), step(1, "next", "Next →")),
    targets.length ? "" : element("p", { className: "empty card" }, `This report has no ${model.noun} named `, element("code", {}, name), "."),
    ...targets.flatMap((target) => [profileOf(target), ...model.groups.map((group) => groupOn(group, target, result))]));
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
  const pattern = new RegExp(terms.map((term) => term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|"), "gi");
  for (const root of $$(`${shownEntries}, .view:not([hidden]) td:first-child`)) {
    for (const text of textNodes(root)) {
      for (const { 0: word, index } of text.data.matchAll(pattern)) {
        if (found.size >= 2000) return;
        found.add(new StaticRange({ startContainer: text, startOffset: index, endContainer: text, endOffset: index + word.length }));
      }
    }
  }
}
