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

// Targets are in the order of the map's cells. Entries are failures, effects, edits and notes.
const model = { noun: "", changedLabel: "", sets: [], targets: [], entries: [], groups: [], files: [] };

function loadModel() {
  const data = JSON.parse($("#data").textContent);
  model.noun = data.noun;
  model.changedLabel = data.changedLabel;
  model.targets = data.names.map((name, index) =>
    Object.assign(
      { index, name },
      ...[data.sorts, data.outcomes, data.selections].map(({ values, of }) => values[of[index]]),
    ),
  );
  model.sets = data.sets.map((runs) => {
    const members = [];
    for (let i = 0; i < runs.length; i += 2) {
      for (let n = 0; n < runs[i + 1]; n++) members.push(runs[i] + n);
    }
    return members;
  });
  model.groups = $$("#edits-view .group").map((node) => ({
    node,
    members: model.sets[node.dataset.set] ?? [],
    entries: $$(".entry", node).map((entry) => loadEntry(entry, node)),
  }));
  model.entries = model.groups.flatMap((group) => group.entries);
  model.files = $$("#files-view [data-file]");
}

function loadEntry(node, group) {
  const variants = $$(".variant", node).map((variant) => ({ node: variant, members: model.sets[variant.dataset.set] }));
  return {
    node,
    variants,
    ids: [node.id, group.id, ...variants.map((variant) => variant.node.id)],
    members: model.sets[node.dataset.set],
    isEdit: node.classList.contains("edit"),
    actions: node.dataset.verbs?.split(" ") ?? [],
    // Each cause has the number of the set of targets that it reached.
    causes: new Map($$("[data-cause]", node).map((item) => [item.dataset.cause, item.dataset.set ?? node.dataset.set])),
  };
}
