// Builds the briefing from the tree that output/briefing.py makes. The page and the report share it.

import { html } from "./dom.js";
import { productLink } from "./parts.js";

export function briefing(node) {
  if (!Array.isArray(node)) return node;
  const [tag, detail, ...children] = node;
  return tag === "product" ? productLink(detail, children[0]) : html(tag, { class: detail || null }, children.map(briefing));
}
