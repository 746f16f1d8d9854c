// A loop of frames once it has settled, with no screen to hold it up.
"use strict";

vksteps.data["static/movable/frames-in-flight.js"] = {
  controls: [
    { name: "slots", label: "Frames in flight", min: 1, max: 3, value: 2 },
    { name: "cpu", label: "CPU time to record", min: 3, max: 16, value: 7, unit: " ms" },
    { name: "gpu", label: "GPU time to draw", min: 3, max: 16, value: 10, unit: " ms" },
  ],
  still: [
    { title: "One frame in flight: they take turns", slots: 1 },
    { title: "Two: the CPU records while the GPU draws" },
    { title: "Three: no faster, and each frame is older", slots: 3 },
  ],

  draw(pen, { slots, cpu, gpu }, width) {
    const LEFT = 40, SPAN = 56, FIRST = 60, CPU = 2, GPU = 58, BAR = 28;
    const frames = [];
    for (let n = 0; n < FIRST + SPAN; n++) {
      const fence = frames[n - slots]?.drawn ?? 0; // of the last frame that had this slot
      const record = Math.max(frames[n - 1]?.submitted ?? 0, fence);
      const draw = Math.max(record + cpu, frames[n - 1]?.drawn ?? 0);
      frames.push({ record, submitted: record + cpu, draw, drawn: draw + gpu });
    }
    const shown = frames[FIRST];
    const x = (time) => LEFT + (Math.min(Math.max(time - shown.record, 0), SPAN) * (width - LEFT - 2)) / SPAN;
    const bar = (style, from, to, y, ...labels) => x(to) - x(from) > 2 && pen.box(style, x(from), y, x(to) - x(from) - 1, BAR, ...labels);

    pen.text("title", 1, CPU + 19, "CPU");
    pen.text("title", 1, GPU + 19, "GPU");
    frames.slice(0, -1).forEach(({ record, submitted, draw, drawn }, n) => {
      const tint = ["blue", "amber", "green"][n % slots], next = frames[n + 1];
      bar(tint, record, submitted, CPU, `record ${n}`, n);
      bar("dashed", submitted, next.record, CPU, "waits", "wait");
      bar(tint, draw, drawn, GPU, `draw ${n}`, n);
      bar("dashed", drawn, next.draw, GPU, "idle");
      if (next.record > submitted && x(next.record) > LEFT && x(next.record) < width - 40) {
        const at = x(next.record), tip = CPU + BAR + 1;
        pen.line("line", [at, GPU], [at, tip + 6]);
        pen.shape("head", [[at, tip], [at - 4, tip + 8], [at + 4, tip + 8]]);
        if (x(next.record) - x(record) > 48) pen.text("small", at + 6, GPU - 8, "fence");
      }
    });

    const latency = shown.drawn - shown.record, period = frames[FIRST + 1].drawn - shown.drawn;
    const y = GPU + BAR + 10;
    pen.line("line red", [LEFT, y - 5], [LEFT, y], [x(shown.drawn), y], [x(shown.drawn), y - 5]);
    pen.text("small red", LEFT, y + 16, `latency of frame ${FIRST}: ${latency} ms`);
    pen.text("small end", width - 2, y + 16, "time →");

    const waits = period > cpu ? `The CPU waits ${period - cpu} ms for each fence` : "The CPU never waits";
    const idles = period > gpu ? `the GPU is idle for ${period - gpu} ms a frame` : "the GPU is never idle";
    const rate = `A frame is done every ${period}\u00a0ms (${Math.round(1000 / period)} a second), and ${latency}\u00a0ms after its recording began.`;
    return { height: y + 22, says: [`${waits}, and ${idles}.`, rate, "Waiting for the screen is left out."] };
  },
};
