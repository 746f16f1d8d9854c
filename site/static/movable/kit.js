// Puts controls and a live drawing in the place of the still figure that this script stands in.
// A figure's own script declares `controls`, the panels of its `still`, and `draw(pen, state, width)`,
// which returns the drawing's height and the sentences that go with it.
"use strict";

(async (holder) => {
  const { element } = vksteps;
  const WIDEST = 720;
  const figure = await vksteps.load(`static/movable/${holder.dataset.figure}.js`);
  const initial = Object.fromEntries(figure.controls.map(({ name, value }) => [name, value]));

  function newPen() {
    const marks = [];
    const round = (value) => (typeof value === "number" ? Math.round(value * 10) / 10 : value);
    const add = (tag, attributes, text = "") => {
      const pairs = Object.entries(attributes).filter(([, value]) => value !== "");
      marks.push(`<${tag}${pairs.map(([name, value]) => ` ${name}="${round(value)}"`).join("")}>${text}</${tag}>`);
    };
    const path = (style, points, end = "") =>
      add("path", { class: style, d: `M${points.map((point) => point.map(round).join(" ")).join("L")}${end}` });
    const text = (style, x, y, words) => add("text", { class: style, x, y }, words);
    return {
      marks,
      text,
      line: (style, ...points) => path(style, points),
      shape: (style, points) => points.length > 2 && path(style, points, "z"),
      // It bears the first of the labels that fits.
      box(style, x, y, width, height, ...labels) {
        add("rect", { class: `box ${style}`.trim(), x, y, width, height, rx: 4 });
        const label = labels.find((each) => `${each}`.length * 7.3 + 2 < width);
        if (label !== undefined) text("code middle", x + width / 2, y + height / 2 + 4, label);
      },
      list: (items) => new Intl.ListFormat("en-GB").format(items.map(String)),
    };
  }

  // What site/pages/figures/NAME.svg holds. A test keeps the two the same.
  holder.still = () => {
    let top = 0;
    const panels = figure.still.map(({ title, ...state }) => {
      const pen = newPen();
      const { height, says } = figure.draw(pen, { ...initial, ...state }, WIDEST);
      const lines = says.join(" ").match(/\S.{0,108}(?= |$)/g);
      pen.text("title", 1, -10, title);
      lines.forEach((line, index) => pen.text("small", 1, height + 18 + 17 * index, line));
      const panel = `<g transform="translate(0 ${top + 26})">\n${pen.marks.join("\n")}\n</g>\n`;
      top += height + 56 + 17 * lines.length;
      return panel;
    });
    return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDEST} ${top - 20}">\n${panels.join("")}</svg>\n`;
  };

  function control({ name, label, value, choices, min, max, step = 1 }) {
    const input = choices
      ? element("select", { name, translate: false }, ...choices.map((each) => new Option(each)))
      : element("input", { name, type: "range", min, max, step });
    input.value = value;
    return element("label", {}, element("span", {}, `${label} `, element("b")), input);
  }

  const form = element("form", {}, ...figure.controls.map(control));
  const canvas = element("div");
  const status = element("p", { role: "status" });

  function update() {
    const state = {};
    for (const { name, choices, unit = "" } of figure.controls) {
      const input = form.elements.namedItem(name);
      state[name] = choices ? input.value : input.valueAsNumber;
      if (!choices) input.parentElement.querySelector("b").textContent = input.value + unit;
    }
    const width = Math.min(Math.max(canvas.clientWidth, 320), WIDEST);
    const pen = newPen();
    const { height, says } = figure.draw(pen, state, width);
    canvas.innerHTML = `<svg class="drawing" viewBox="0 0 ${width} ${height}" aria-hidden="true">${pen.marks.join("")}</svg>`;
    for (const text of canvas.querySelectorAll(".code")) text.setAttribute("translate", "no");
    if (status.textContent !== says.join(" ")) status.textContent = says.join(" ");
  }

  holder.prepend(element("div", { className: "live" }, form, canvas, status));
  form.addEventListener("input", update);
  new ResizeObserver(() => requestAnimationFrame(update)).observe(form);
  update();
})(document.currentScript.parentElement);
