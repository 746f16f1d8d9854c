// Show the difference between two chapters. The build has laid it out; this puts in the lines.
"use strict";
{
  const { element } = vksteps;
  const form = document.querySelector(".compare");
  const status = document.querySelector(".compared");
  const result = document.querySelector("#comparison");

  async function patchBetween(from, to) {
    const [{ lines, pairs }, before, after] = await Promise.all([
      vksteps.load(`${from}/compare.js`), vksteps.filesOf(from), vksteps.filesOf(to),
    ]);
    const html = pairs[to].map((number) => lines[number]).join("");
    if (!html) return element("p", { className: "meta" }, "Nothing differs.");
    const patch = element("div", { id: `${from}-${to}`, innerHTML: vksteps.located(html) });
    for (const run of patch.querySelectorAll("[data-count]")) {
      const { o = 0, n, count } = run.dataset;
      const file = (n ? after : before)[run.closest(".file").dataset.path];
      run.replaceWith(...vksteps.rows(run.localName, file, Number(o), Number(n), Number(count)));
    }
    return patch;
  }

  // A chapter goes by the same names as on the command line: 3, 03, compute_buffer, 03_compute_buffer.
  const slugOf = (name) => [...form.from.options].map((option) => option.value).find((slug) => (
    [slug, slug.slice(0, 2), slug.slice(3)].includes(name.padStart(2, "0"))
  ));

  // The address holds the choice, as in compare.html#03..05, so that it can be linked to.
  async function show() {
    const { hash } = location;
    const names = hash.includes("..") ? hash.slice(1).split("..") : [form.from.value, form.to.value];
    const [from, to] = names.map(slugOf);
    [form.from.value, form.to.value] = [from ?? form.from.value, to ?? form.to.value];
    result.replaceChildren();
    status.textContent = from && to ? "Loading…" : `There is no chapter “${names[from ? 1 : 0]}”. Choose two above.`;
    if (!from || !to) return;
    try {
      const patch = await patchBetween(from, to);
      if (hash !== location.hash) return; // the choice changed while it loaded
      status.replaceChildren(element("code", { translate: false }, `vksteps diff ${from.slice(0, 2)} ${to.slice(0, 2)}`));
      result.replaceChildren(patch);
      vksteps.enliven(patch);
    } catch (error) {
      if (hash === location.hash) vksteps.complain(status, error, show);
    }
  }

  form.addEventListener("change", () => {
    location.replace(`#${form.from.value.slice(0, 2)}..${form.to.value.slice(0, 2)}`);
  });
  addEventListener("hashchange", show);
  show();
}
