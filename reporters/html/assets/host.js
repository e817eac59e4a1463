// A target's own view has all that happens to it. No filter narrows it.

// A copy of an entry or a heading as one target has it: with its name for the marks,
// and its variant, resources and causes alone.
function copyFor(target, node, members) {
  const copy = node.cloneNode(true);
  copy.removeAttribute("id");
  copy.classList.remove("later", "linked");
  for (const variant of $$(".variant", copy)) {
    const own = model.sets[variant.dataset.set];
    if (own.includes(target.index)) members = own;
    variant.replaceWith(...(members === own ? variant.children : []));
  }
  $(".tag.variants", copy)?.prepend("one of ");
  for (const part of $$(".shared, .more", copy)) part.remove();
  for (const item of $$("[data-target]", copy)) if (Number(item.dataset.target) !== target.index) item.remove();
  const resources = $$("[data-target] code", copy);
  if (resources.length) {
    $(".address", copy).textContent = resources[0].textContent;
    $(".resources summary", copy).textContent = `${number(resources.length)} with this edit`;
    Object.assign($(".others", copy), {
      textContent: `and ${number(resources.length - 1)} more`,
      hidden: resources.length === 1,
    });
  }
  keepOwnCauses(target, copy);
  const others = members.length - 1;
  $(".reach", copy)?.replaceChildren(others ? `Here and on ${count(others, `other ${target.noun}`)}` : "Only here");
  if ("perHost" in copy.dataset) {
    const host = target.name.split("@")[0];
    const names = { "‹host›": host, "‹shortname›": host.split(".")[0] };
    for (const text of textNodes(copy)) text.data = text.data.replace(/‹host›|‹shortname›/g, (mark) => names[mark]);
  }
  return copy;
}

function keepOwnCauses(target, copy) {
  for (const item of $$("[data-cause][data-set]", copy))
    if (!model.sets[item.dataset.set].includes(target.index)) item.remove();
  const left = $$("[data-cause]", copy).length;
  if (!left) for (const part of $$(".causes", copy)) part.remove();
  else if (left <= 4) $("dd.causes", copy).replaceChildren($("dd.causes ul", copy));
  else $("dd.causes summary", copy).textContent = `${number(left)} places`;
}

function groupOn(group, target) {
  const entries = group.entries.filter((entry) => entry.members.includes(target.index));
  if (!entries.length) return "";
  const [part, more] = firstPart(`${target.index} ${group.node.id}`, entries, entriesAtOnce, "line");
  const copies = part.map((entry) => copyFor(target, entry.node, entry.members));
  if (copies.length <= 3) for (const copy of copies) $("details", copy).open = true;
  const header = copyFor(target, $("header", group.node), group.members);
  // The counts of a secondary section are those of the whole report.
  if (!group.members.length && model.targets.length > 1) {
    const title = $(".title", header);
    title.textContent = title.textContent.replace(/: .*/, "").replace(/^[\d,]+ notes?/, "Notes");
    const about = $(".about", header);
    if (about) about.textContent = about.textContent.replace(/\. .*/, ".");
  }
  return element(
    "section",
    { className: "group" },
    header,
    element("div", { className: "entries card" }, ...copies),
    more,
  );
}

function linksTo(targets) {
  const mostLinks = 20;
  const links = targets.slice(0, mostLinks).flatMap((target, i) => [i ? ", " : "", hostLink(target)]);
  return targets.length > mostLinks ? [...links, ` and ${number(targets.length - mostLinks)} more`] : links;
}

function profileOf(target) {
  const peers = model.targets.filter((other) => other.engine === target.engine);
  const facts = [
    ["State", ...stateLabel(target)],
    [model.changedLabel, [target.share, target.detail].filter(Boolean).join(" · ")],
    ["Reached through", ...linksTo(peers.filter((other) => target.through.includes(other.name)))],
    ["Goes on to", ...linksTo(peers.filter((other) => other.through.includes(target.name)))],
    [target.selected ? "Selected because" : "Not evaluated", ...sentence(target.reason)],
    ["Kind", [target.kind, target.engine, target.fleet].filter(Boolean).join(" · ")],
  ].filter(([, ...content]) => content.some(Boolean));
  return element(
    "div",
    { className: "profile card" },
    element("h2", { tabIndex: -1 }, target.name),
    element(
      "dl",
      {},
      ...facts.flatMap(([label, ...content]) => [
        element("dt", {}, label),
        element("dd", { className: label === "State" ? "state" : "" }, ...content),
      ]),
    ),
  );
}

// The steps go through the list that the target was opened from.
function stepsFrom(name, filter) {
  const result = applyFilter(filter);
  const names = [...new Set(worstFirst(result.targets).map((target) => target.name))];
  const position = names.indexOf(name);
  const step = (to, rel, label) =>
    position >= 0 && to !== undefined
      ? element("a", { rel, href: formatAddress({ ...filter, place: hostPlace(to) }) }, label)
      : "";
  const where = `${number(position + 1)} of ${number(names.length)}${result.active ? " that matched" : ""}`;
  return element(
    "p",
    { className: "steps" },
    element("a", { href: "#hosts" }, `All ${model.noun}s`),
    position >= 0 ? element("span", { className: "quiet" }, where) : "",
    step(names[position - 1], "prev", "← Previous"),
    step(names[position + 1], "next", "Next →"),
  );
}

// Several engines may know one name, and each gets its part of the view.
function drawHost(name, targets, filter) {
  $("#host-view").replaceChildren(
    stepsFrom(name, filter),
    targets.length
      ? ""
      : element(
          "p",
          { className: "empty card" },
          `This report has no ${model.noun} named `,
          element("code", {}, name),
          ".",
        ),
    ...targets.flatMap((target) => [profileOf(target), ...model.groups.map((group) => groupOn(group, target))]),
  );
}
