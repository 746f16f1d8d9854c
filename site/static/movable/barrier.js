// The execution dependency of one barrier, between three commands and three more.
"use strict";

{
  // Each command's stages in their logical order: the name, two labels, and how long it takes in
  // the command before the barrier and in the one after it.
  const COMMANDS = {
    copy: [["TRANSFER", "transfer", "T", 4.6, 2]],
    dispatch: [["COMPUTE_SHADER", "compute", "C", 5.6, 2.4]],
    draw: [
      ["VERTEX_SHADER", "vertex", "V", 3.8, 1.2],
      ["FRAGMENT_SHADER", "fragment", "F", 1.8, 1.5],
      ["COLOR_ATTACHMENT_OUTPUT", "colour out", "O", 1.7, 1.7],
    ],
  };
  const choices = ["NONE", ...Object.values(COMMANDS).flat().map(([name]) => name), "ALL_COMMANDS"];

  vksteps.data["static/movable/barrier.js"] = {
    controls: [
      { name: "source", label: "Source stage: wait for", choices, value: "COMPUTE_SHADER" },
      { name: "destination", label: "Destination stage: hold back", choices, value: "FRAGMENT_SHADER" },
    ],
    still: [
      { title: "A narrow barrier" },
      { title: "The widest barrier", source: "ALL_COMMANDS", destination: "ALL_COMMANDS" },
    ],

    draw(pen, { source, destination }, width) {
      const LEFT = 66, ROW = 28, AFTER = 3 * ROW + 32, BOTTOM = AFTER + 3 * ROW;
      const x = (time) => LEFT + (time * (width - LEFT - 2)) / 12;
      const bar = (style, [, long, short], from, to, y) => pen.box(style, x(from), y + 2, x(to) - x(from) - 2, ROW - 5, long, short);
      const place = (stages, name) => stages.findIndex(([each]) => each === name);
      const ordered = source !== "NONE" && destination !== "NONE";
      const awaited = [], held = [];
      const note = (list, command, stages, chosen) => {
        const names = chosen.map(([name]) => name.toLowerCase().replaceAll("_", " ").replace("color", "colour"));
        if (chosen.length) list.push(chosen.length === stages.length ? `the ${command}` : `the draw’s ${pen.list(names)} stage${names.length > 1 ? "s" : ""}`);
      };

      // A source takes in the stages before it, and a destination those after it.
      let gate = 0;
      Object.entries(COMMANDS).forEach(([command, stages], row) => {
        const chosen = source === "ALL_COMMANDS" ? stages : stages.slice(0, place(stages, source) + 1);
        let time = 0.1 * row;
        pen.text("small", 1, row * ROW + 18, command);
        for (const stage of stages) {
          bar(chosen.includes(stage) ? "amber" : "", stage, time, (time += stage[3]), row * ROW);
          if (chosen.includes(stage)) gate = Math.max(gate, time);
        }
        note(awaited, command, stages, chosen);
      });
      Object.entries(COMMANDS).forEach(([command, stages], row) => {
        const first = destination === "ALL_COMMANDS" ? 0 : place(stages, destination);
        const chosen = first < 0 ? [] : stages.slice(first), y = AFTER + row * ROW;
        let time = 0.3 + 0.1 * row;
        pen.text("small", 1, y + 18, command);
        for (const stage of stages) {
          if (chosen.includes(stage) && time < gate) {
            pen.line("dashed blue", [x(time), y + 14], [x(gate), y + 14]);
            time = gate;
          }
          bar(chosen.includes(stage) ? "blue" : "", stage, time, (time += stage[4]), y);
        }
        note(held, command, stages, chosen);
      });

      pen.box("red", 1, 3 * ROW + 4, width - 3, 23, `barrier from ${source} to ${destination}`, `${source} → ${destination}`, "barrier");
      if (ordered) {
        pen.line("line red", [x(gate) - 1, 0], [x(gate) - 1, 3 * ROW + 4]);
        pen.line("line red", [x(gate) - 1, AFTER - 5], [x(gate) - 1, BOTTOM]);
      }
      pen.text("small", 1, BOTTOM + 15, "↓ order of recording");
      pen.text("small end", width - 2, BOTTOM + 15, "time on the GPU →");

      const says = ordered
        ? [`Of what comes before, the barrier waits for ${pen.list(awaited)} (amber).`, `Of what comes after, it holds back ${pen.list(held)} (blue).`]
        : [source === "NONE" ? "The barrier waits for nothing." : "The barrier holds nothing back."];
      const widest = source === "ALL_COMMANDS" && destination === "ALL_COMMANDS";
      says.push(widest ? "Nothing overlaps across the barrier." : "The rest may overlap; the figure shows one way that it could.");
      return { height: BOTTOM + 22, says };
    },
  };
}
