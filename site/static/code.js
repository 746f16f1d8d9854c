// Copying code, showing more of a patch's context, and keeping open what the reader has opened.
"use strict";
{
  const { element } = vksteps;
  const AT_ONCE = 20;
  const textOf = (rows) => [...rows].map((row) => row.textContent).join("");

  vksteps.located = (html) => html.replaceAll('="@/', `="${vksteps.root}`);

  // Each file of a chapter after a step (by default the last), as coloured lines.
  vksteps.filesOf = async (chapter, step = 0) => {
    const { lines, steps } = await vksteps.load(`${chapter}/code.js`);
    const files = Object.entries(steps.at(step - 1));
    return Object.fromEntries(files.map(([path, numbers]) => [path, numbers.map((n) => lines[n])]));
  };

  // `count` rows of a file's `lines`. `old` and `fresh` number the first; 0 is for a side that lacks it.
  vksteps.rows = (tag, lines, old, fresh, count) => Array.from({ length: count }, (_, k) => {
    const row = element(tag, { innerHTML: `${vksteps.located(lines[(fresh || old) + k - 1])}\n` });
    if (old) row.dataset.o = old + k;
    row.dataset.n = fresh ? fresh + k : "";
    return row;
  });

  // Only pages from a file, localhost or HTTPS get the clipboard API.
  async function copy(text) {
    if (navigator.clipboard) return navigator.clipboard.writeText(text);
    document.addEventListener("copy", (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    }, { once: true });
    document.execCommand("copy");
  }

  // Its label is drawn by the stylesheet, to keep it out of the code's text.
  function copyButton(title, text) {
    const button = element("button", { title, className: "copy", translate: true });
    const label = (word, spoken = word) => ([button.dataset.label, button.ariaLabel] = [word, spoken]);
    label("Copy", title);
    button.addEventListener("click", async () => {
      label(await copy(text()).then(() => "Copied", () => "Failed"));
      setTimeout(label, 1500, "Copy", title);
    });
    return button;
  }

  // A block is a run of new lines, which go into one place of one file.
  function offerEachBlock(file) {
    for (const first of file.querySelectorAll("ins:not(ins + ins)")) {
      const rows = [];
      for (let row = first; row?.matches("ins"); row = row.nextElementSibling) rows.push(row);
      if (!textOf(rows).trim()) continue;
      const [from, to] = [first.dataset.n, rows.at(-1).dataset.n];
      const which = from === to ? `line ${from}` : `lines ${from} to ${to}`;
      first.prepend(copyButton(`Copy ${which} of ${file.dataset.path}`, () => textOf(rows)));
    }
  }

  function offerCopies(root) {
    root.querySelectorAll(".file").forEach(offerEachBlock);
    for (const listing of root.querySelectorAll(".listing:has(.tools)")) {
      const rows = listing.querySelectorAll("[data-n]");
      listing.querySelector(".tools").append(copyButton("Copy this file", () => textOf(rows)));
    }
    for (const source of root.querySelectorAll(".pasteable pre, .command")) {
      source.parentElement.append(copyButton("Copy", () => source.textContent));
    }
  }

  // A gap opens from the hunk that it belongs to: upwards, or downwards after the last.
  async function widen(gap) {
    const { chapter, step } = gap.closest(".patch").dataset;
    const { path } = gap.closest(".file").dataset;
    const lines = await vksteps.filesOf(chapter, step).then((files) => files[path], (error) => {
      gap.textContent = `${error.message} Try again`;
    });
    gap.classList.toggle("failed", !lines);
    if (!lines || !gap.isConnected) return false; // a click before this one may have taken the last lines
    const bar = gap.closest(".hunk");
    const [old, fresh, hidden] = [gap.dataset.old, gap.dataset.new, gap.dataset.lines].map(Number);
    const count = hidden <= AT_ONCE * 1.5 ? hidden : AT_ONCE;
    const down = bar.matches(".last");
    const skip = down ? 0 : hidden - count;
    const rows = vksteps.rows("span", lines, old + skip, fresh + skip, count);
    bar[down ? "before" : "after"](element("pre", { translate: false }, ...rows));
    Object.assign(gap.dataset, { lines: hidden - count }, down && { old: old + count, new: fresh + count });
    gap.textContent = `${hidden - count} unchanged lines`;
    if (count === hidden) (bar.previousElementSibling ? bar : gap).remove();
    return true;
  }

  // How many times each fold was opened. A reload or Back keeps that; a new visit starts afresh.
  const page = `folds-${location.pathname}`;
  const returning = performance.getEntriesByType("navigation")[0].type !== "navigate";
  const opened = JSON.parse((returning && vksteps.recall("sessionStorage", page)) || "{}");
  if (!returning) vksteps.remember("sessionStorage", page, "{}");

  function note(key, times) {
    opened[key] = times;
    vksteps.remember("sessionStorage", page, JSON.stringify(opened));
  }

  // A fold is known by its place in its section, which an edit elsewhere leaves alone.
  function keepFolds(root) {
    const counts = {};
    for (const fold of root.querySelectorAll("details, .gap")) {
      const owner = fold.closest("[id]").id;
      const key = `${owner} ${(counts[owner] = (counts[owner] ?? 0) + 1)}`;
      if (fold.matches("details")) {
        if (opened[key]) fold.open = true;
        fold.addEventListener("toggle", () => note(key, Number(fold.open)));
        continue;
      }
      for (let times = opened[key]; times > 0; times--) widen(fold);
      fold.addEventListener("click", async (event) => {
        if (event.ctrlKey || event.metaKey) return;
        event.preventDefault();
        if (await widen(fold)) note(key, (opened[key] ?? 0) + 1);
      });
    }
  }

  vksteps.enliven = (root) => {
    offerCopies(root);
    keepFolds(root);
  };
  vksteps.enliven(document.querySelector("main"));

  // From a page that is a file, a browser would show the patch rather than save it.
  async function download(link) {
    const patch = link.closest(".patch");
    const texts = await vksteps.load(`${patch.dataset.chapter}/downloads.js`).catch((error) => {
      link.textContent = `${error.message} Try again`;
    });
    link.classList.toggle("failed", !texts);
    if (!texts) return;
    const href = URL.createObjectURL(new Blob([texts[link.download]], { type: "application/octet-stream" }));
    element("a", { href, download: link.download }).click();
    link.textContent = "Download";
    patch.classList.add("downloaded");
  }

  for (const link of document.querySelectorAll(".tools [download]")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      download(link);
    });
  }
}
