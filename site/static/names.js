// A name or an expression that is wider than a phone breaks between its words, and not within one.
"use strict";
{
  const { element } = vksteps;
  const LONG = /([\w.,:=/()[\]]{20,})/;
  const BETWEEN_WORDS = /(?<=[_.=/([])|(?<=[a-z])(?=[A-Z])/;
  const breakable = (name) => element("span", { className: "name" },
    ...name.split(BETWEEN_WORDS).flatMap((word) => [element("wbr"), word]).slice(1));

  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT, (node) => (
    node.matches?.("pre, svg, select, noscript") ? NodeFilter.FILTER_REJECT : NodeFilter.FILTER_ACCEPT
  ));
  const texts = [];
  while (walker.nextNode()) if (LONG.test(walker.currentNode.data)) texts.push(walker.currentNode);
  for (const text of texts) {
    text.replaceWith(...text.data.split(LONG).map((part, index) => (index % 2 ? breakable(part) : part)));
  }
}
