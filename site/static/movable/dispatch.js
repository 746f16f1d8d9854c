// Which invocation takes which element, in a shader that steps through its array by a stride.
"use strict";

vksteps.data["static/movable/dispatch.js"] = {
  controls: [
    { name: "count", label: "Array length", min: 1, max: 24, value: 10 },
    { name: "size", label: "Workgroup size", min: 2, max: 8, value: 4 },
    { name: "cap", label: "Most workgroups", min: 1, max: 12, value: 12 },
  ],
  still: [
    { title: "10 elements, in workgroups of 4" },
    { title: "19 elements, in at most 2 workgroups of 4", count: 19, cap: 2 },
  ],

  draw(pen, { count, size, cap }, width) {
    const LEFT = 94, CELL = 26;
    const needed = Math.ceil(count / size);
    const groups = Math.min(needed, cap);
    const stride = groups * size;
    const turns = Math.ceil(count / stride);
    const tint = (index) => ["blue", "green", "amber"][Math.floor((index % stride) / size) % 3];
    const cell = (style, x, y, label) => pen.box(style, x + 1, y + 1, CELL - 2, CELL - 2, label);
    const series = (from, to, by) => Array.from({ length: Math.ceil((to - from) / by) }, (_, n) => from + n * by);

    const across = Math.floor((width - LEFT) / CELL);
    pen.text("small", 1, 18, "the array");
    for (let index = 0; index < count; index++) {
      cell(tint(index), LEFT + (index % across) * CELL, Math.floor(index / across) * CELL, index);
    }

    const card = { width: size * CELL + 8, height: 60 + turns * CELL };
    const cards = Math.floor((width - LEFT + 5) / (card.width + 6));
    const top = (group) => Math.ceil(count / across) * CELL + 14 + Math.floor(group / cards) * (card.height + 8);
    for (let group = 0; group < groups; group++) {
      const x = LEFT + (group % cards) * (card.width + 6), y = top(group);
      if (x === LEFT) {
        pen.text("small", 1, y + 17, "workgroup");
        pen.text("small", 1, y + 41, "invocation");
        for (let turn = 0; turn < turns; turn++) pen.text("small", 1, y + 73 + turn * CELL, turn ? "and then" : "takes element");
      }
      pen.box("", x, y, card.width, card.height);
      pen.text(`title middle ${tint(group * size)}`, x + card.width / 2, y + 18, group);
      for (const id of series(group * size, (group + 1) * size, 1)) {
        const left = x + 4 + (id % size) * CELL, middle = left + CELL / 2;
        pen.text(id < count ? "code middle" : "code middle red", middle, y + 41, id);
        pen.line("line", [middle, y + 46], [middle, y + 56]);
        if (id >= count) cell("dashed red", left, y + 56, "–");
        series(id, count, stride).forEach((index, turn) => cell(tint(index), left, y + 56 + turn * CELL, index));
      }
    }

    const some = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
    const spare = series(count, Math.max(count, stride), 1);
    const says = [`${count} ÷ ${size}, rounded up, is ${some(needed, "workgroup")}`];
    if (groups < needed) {
      says[0] += `, but only ${groups} may run: ${stride} invocations.`;
      says.push(`So each steps through the array by a stride of ${stride}. Invocation 0 takes elements ${pen.list(series(0, count, stride))}.`);
    } else {
      says[0] += `: ${stride} invocations.`;
      says.push(spare.length
        ? `Workgroups come whole, so invocation${spare.length > 1 ? "s" : ""} ${pen.list(spare)} ${spare.length > 1 ? "are" : "is"} spare: past the array’s end, where the shader must do nothing.`
        : "Each takes one element, and none is spare.");
    }
    return { height: top(groups - 1) + card.height + 2, says };
  },
};
