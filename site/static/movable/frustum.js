// Six cubes at the height of the eye: from above, and as a camera with a square picture sees them.
"use strict";

{
  const CUBES = [["A", 0.3, 1.1], ["B", -1, 4.6], ["C", 0.7, 8], ["D", -0.6, 11.8], ["E", 2.8, 6], ["F", -4.6, 4.2]];
  const FACES = [[0, 1, 2, 3], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]];
  const radians = (degrees) => (degrees * Math.PI) / 180;
  const turned = ([x, y, z], by) => [x * Math.cos(by) + z * Math.sin(by), y, z * Math.cos(by) - x * Math.sin(by)];
  const mean = (points) => points[0].map((_, axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
  const dot = (a, b) => a.reduce((sum, each, axis) => sum + each * b[axis], 0);

  // The part of a polygon in which each of the functions is zero or more.
  const clip = (polygon, planes) => planes.reduce((points, inside) => points.flatMap((a, n) => {
    const b = points[(n + 1) % points.length], share = inside(a) / (inside(a) - inside(b));
    const crossing = inside(a) * inside(b) < 0 ? [a.map((each, axis) => each + share * (b[axis] - each))] : [];
    return inside(a) >= 0 ? [a, ...crossing] : crossing;
  }), polygon);

  vksteps.data["static/movable/frustum.js"] = {
    controls: [
      { name: "angle", label: "Field of view", min: 20, max: 100, step: 5, value: 50, unit: "°" },
      { name: "near", label: "Near", min: 0.25, max: 5, step: 0.25, value: 2 },
      { name: "far", label: "Far", min: 5.5, max: 13, step: 0.25, value: 10 },
      { name: "forward", label: "Walk ahead", min: 0, max: 5, step: 0.25, value: 0 },
      { name: "turn", label: "Turn", min: -50, max: 50, step: 5, value: 0, unit: "°" },
    ],
    still: [{ title: "Six cubes of one size, and a field of view of 50°" }],

    draw(pen, { angle, near, far, forward, turn }, width) {
      const beside = width >= 600, side = beside ? 300 : 220;
      const plan = { width: beside ? width - side - 20 : width - 2, height: beside ? 300 : 260 };
      const view = beside ? { x: width - side - 1, y: 20 } : { x: (width - side) / 2, y: plan.height + 46 };
      const slope = Math.tan(radians(angle / 2)), scale = plan.height / 14.6;

      // Points are in the camera's terms: to its right, up, and how far ahead.
      const seen = ([x, y, z]) => turned([x, y, z - forward], -radians(turn));
      const onPlan = (point) => {
        const [x, , z] = turned(point, radians(turn));
        return [plan.width / 2 + x * scale, plan.height - (z + forward) * scale];
      };
      const onView = ([x, y, z]) => [view.x + (side / 2) * (1 + x / z / slope), view.y + (side / 2) * (1 - y / z / slope)];
      const edges = [([x]) => x - 1, ([x]) => plan.width - x, ([, y]) => y - 20];
      const sides = [0, 1].flatMap((axis) => [-1, 1].map((sign) => (point) => point[2] * slope + sign * point[axis]));
      const planes = [([, , z]) => z - near, ([, , z]) => far - z, ...sides];
      const corner = (sign, z) => onPlan([sign * z * slope, 0, z]);

      pen.text("small", 1, 12, "From above");
      pen.text("small", view.x, view.y - 8, "What the camera sees");
      pen.shape("box", clip([corner(-1, near), corner(1, near), corner(1, far), corner(-1, far)], edges));
      pen.shape("line", [[1, 20], [plan.width, 20], [plan.width, plan.height + 20], [1, plan.height + 20]]);
      pen.box("", view.x, view.y, side, side);
      const eye = onPlan([0, 0, 0]);
      pen.line("dashed", corner(-1, near), eye, corner(1, near));
      pen.shape("head", [eye, onPlan([-0.3, 0, -0.6]), onPlan([0.3, 0, -0.6])]);
      pen.text("small", eye[0] + 14, eye[1] + 14, "camera");
      for (const [label, z] of [["near", near], ["far", far]]) {
        const [x, y] = [corner(1, z), onPlan([0, 0, z + 0.4])].find((point) => edges.every((inside) => inside(point) > 0) && point[0] < plan.width - 34) ?? [];
        if (x) pen.text("small", x + 6, y + 8, label);
      }

      const fates = { "Kept whole": [], "Cut": [], "Too near or behind": [], "Too far": [], "Off to the side": [] };
      const cubes = CUBES.map(([name, x, z], index) => {
        const square = [[-1, -1], [1, -1], [1, 1], [-1, 1]].map(([a, b]) => turned([a / 2, 0, b / 2], 0.6));
        const at = (y) => square.map(([a, , b]) => seen([x + a, y, z + b]));
        const corners = [...at(-0.5), ...at(0.5)], kept = clip(at(0), planes), centre = mean(corners);
        const [tooNear, tooFar] = planes.map((inside) => corners.every((point) => inside(point) <= 0));
        const whole = corners.every((point) => planes.every((inside) => inside(point) >= 0));
        Object.values(fates)[whole ? 0 : kept.length ? 1 : tooNear ? 2 : tooFar ? 3 : 4].push(name);
        const tint = ["red", "blue", "green", "red", "amber", "green"][index];
        pen.shape("dashed", at(0).map(onPlan));
        pen.shape(`box ${tint}`, kept.map(onPlan));
        pen.text("code middle", onPlan(centre)[0], onPlan(centre)[1] + 4, name);
        return { name, tint, corners, centre };
      });

      // What is further away is painted first, and so is the inside of a cube that is cut open.
      for (const { name, tint, corners, centre } of cubes.sort((a, b) => dot(b.centre, b.centre) - dot(a.centre, a.centre))) {
        const away = (face) => dot(mean(face), mean(face)) - dot(mean(face), centre);
        const faces = FACES.map((face) => face.map((n) => corners[n])).sort((a, b) => away(b) - away(a));
        const parts = faces.map((face) => clip(face, planes).map(onView)).filter((part) => part.length);
        for (const part of parts) pen.shape(`box ${tint}`, part);
        if (parts.length) pen.text("title middle", mean(parts.at(-1))[0], mean(parts.at(-1))[1] + 5, name);
      }

      const says = Object.entries(fates).filter(([, names]) => names.length).map(([fate, names]) => `${fate}: ${pen.list(names)}.`);
      says.push(`Depth is 0 at near (${near}) and 1 at far (${far}), and halfway between them it is already ${(far / (far + near)).toFixed(2)}.`);
      return { height: view.y + side + 2, says };
    },
  };
}
