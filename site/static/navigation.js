// The contents that follow the scroll, and turning pages by keyboard.
"use strict";
{
  const sidebar = document.querySelector(".sidebar");
  const keepInView = (link) => {
    const pane = link.closest("nav");
    const box = link.getBoundingClientRect();
    if (box.height && (box.top < 130 || box.bottom > innerHeight - 40)) {
      pane.scrollTop += box.top - innerHeight / 2;
    }
  };
  sidebar.querySelectorAll("[aria-current]").forEach(keepInView);
  sidebar.addEventListener("click", (event) => {
    if (event.target.closest("a, .open-search")) sidebar.hidePopover();
  });

  const links = [...document.querySelectorAll(".contents a")];
  const targetOf = (link) => document.getElementById(decodeURIComponent(link.hash.slice(1)));
  let followed;
  const follow = () => {
    const atEnd = scrollY > 0 && scrollY + innerHeight >= document.body.scrollHeight - 2;
    const line = atEnd ? innerHeight : innerHeight / 3;
    const hash = links.findLast((link) => targetOf(link).getBoundingClientRect().top < line)?.hash;
    if (hash === followed) return;
    followed = hash;
    for (const link of links) {
      link.ariaCurrent = link.hash === hash ? "location" : null;
      if (link.hash === hash) keepInView(link);
    }
  };
  addEventListener("scroll", follow, { passive: true });
  follow();

  // The arrows may be needed to move a caret or a slider, or to scroll a wide patch.
  addEventListener("keydown", (event) => {
    const rel = { ArrowLeft: "prev", ArrowRight: "next" }[event.key];
    const modified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
    if (!rel || modified || event.defaultPrevented) return;
    if (event.target.closest("input, select, textarea, dialog[open]")) return;
    const panes = document.querySelectorAll("main :is(.scroller, .table, pre):is(:hover, :focus)");
    const scrolls = (pane) => pane.scrollWidth > pane.clientWidth && getComputedStyle(pane).overflowX === "auto";
    if (event.target.matches("button, summary, a") || ![...panes].some(scrolls)) {
      document.querySelector(`.turn [rel=${rel}]`)?.click();
    }
  });
}
