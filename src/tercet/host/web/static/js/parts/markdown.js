// The tree that markdown.py makes, as nodes.

import { h } from "../dom.js";

/** Changes only the nodes that differ, so that a selection stays while the text grows. */
export function showMarkdown(parent, tree) {
  tree.forEach((wanted, index) => {
    const old = parent.childNodes[index];
    const node = typeof wanted === "string" ? textNode(old, wanted) : element(old, ...wanted);
    if (!old) parent.append(node);
    else if (node !== old) old.replaceWith(node);
  });
  while (parent.childNodes.length > tree.length) parent.lastChild.remove();
}

function textNode(old, wanted) {
  if (!(old instanceof Text)) return new Text(wanted);
  if (old.data === wanted) return old;
  let same = 0;
  while (same < wanted.length && old.data[same] === wanted[same]) same++;
  old.replaceData(same, old.length, wanted.slice(same));
  return old;
}

const openings = new WeakMap();

function element(old, tag, attributes, ...children) {
  const opening = JSON.stringify([tag, attributes]);
  const link = tag === "a" && { title: attributes.href, target: "_blank", rel: "noopener noreferrer" };
  const scrolls = (tag === "pre" || tag === "table") && { tabindex: 0 };
  const node = openings.get(old) === opening ? old : h(tag, { ...attributes, ...link, ...scrolls });
  openings.set(node, opening);
  showMarkdown(node, children);
  return node;
}
