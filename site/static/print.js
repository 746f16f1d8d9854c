// Paper cannot unfold anything, so each fold is open while the page is printed.
"use strict";
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("article details:not([open])");
  for (const fold of closed) fold.open = true;
  addEventListener("afterprint", () => closed.forEach((fold) => (fold.open = false)), { once: true });
});
