// A row for each layer: when it works on each frame, and how its time splits up.
(() => {
  if (!data.timeline?.work.length) return void byId("time-legend").append("Nothing has been simulated on tiles.");
  const { work, reloads } = data.timeline;
  const [NAMES, SPAN, SPLIT, SPLIT_WIDTH, TOP] = [290, 710, 1040, 240, 40];
  const STATES = ["busy", "starved", "blocked", ...(data.mapping.stages > 1 ? ["off_chip"] : [])];
  const spoken = (state) => state.replace("_", " ");
  const workOf = grouped(work, ([layer]) => [layer]);
  const end = work.reduce((most, span) => Math.max(most, span[3]), 1);
  const x = (cycle) => NAMES + (SPAN * cycle) / end;
  const box = (left, top, width, height, attributes, title) => svg("rect", { x: left, y: top, width, height, ...attributes }, svg("title", {}, title));

  function drawRow({ layers: own, number, label, title, open }, top, height) {
    const frames = [...grouped(own.flatMap(({ layer }) => workOf.get(layer) ?? []), ([, frame]) => [frame])].flatMap(([frame, spans]) => {
      const [from, to] = [Math.min(...spans.map((span) => span[2])), Math.max(...spans.map((span) => span[3]))];
      const [width, isDark] = [Math.max(1, x(to) - x(from)), frame % 2 === 0];
      return [
        box(x(from), top + 1, width, height - 2, { fill: isDark ? "#2b4a6f" : "#9ad2f2" }, `${title}\nframe ${frame}: cycles ${figure(from)} to ${figure(to)}`),
        width > 14 ? svg("text", { x: x(from) + 3, y: top + height / 2 + 4, fill: isDark ? "#fff" : "#000" }, String(frame)) : "",
      ];
    });
    const busiest = own.reduce((most, layer) => (layer.busy_share > most.busy_share ? layer : most));
    let left = SPLIT;
    const split = STATES.map((state) => {
      const share = busiest[`${state}_share`];
      left += SPLIT_WIDTH * share;
      return box(left - SPLIT_WIDTH * share, top + 1, SPLIT_WIDTH * share, height - 2, { class: state }, `${spoken(state)} ${percent(share)}${open ? `, in layer ${busiest.layer}` : ""}`);
    });
    const name = svg("text", { x: NAMES - 8, y: top + height / 2 + 4, "text-anchor": "end", class: open ? "name fold" : "name" }, open ? `${label} (${number})` : `${label} ${number}`, svg("title", {}, title));
    if (open) name.addEventListener("click", open);
    return [name, ...frames, ...split];
  }

  function draw() {
    const rows = folding.rows();
    const height = rows.length > 40 ? 13 : 18;
    const bottom = TOP + rows.length * height;
    const rowOf = new Map(rows.flatMap((row, index) => row.layers.map(({ layer }) => [layer, index])));
    const step = Math.max(1, roundStep(end, 6));
    const axis = Array.from({ length: Math.floor(end / step) + 1 }, (_, i) => [
      svg("path", { d: `M${x(i * step)} ${TOP - 4}V${bottom}`, stroke: "#d8d8de" }),
      svg("text", { x: x(i * step), y: TOP - 8, "text-anchor": "middle" }, figure(i * step)),
    ]);
    const programming = reloads.map(([from, to, first, last]) => box(x(from), TOP + rowOf.get(first) * height, x(to) - x(from), (rowOf.get(last) - rowOf.get(first) + 1) * height,
      { fill: "#000", opacity: 0.13 }, `Programming: ${figure(to - from)} cycles`));
    const key = STATES.map((state, i) => [
      box(SPLIT + 62 * i - 8, TOP - 18, 10, 10, { class: state }, spoken(state)),
      svg("text", { x: SPLIT + 62 * i + 4, y: TOP - 9 }, spoken(state)),
    ]);
    byId("timeline").replaceChildren(svg("svg", { viewBox: `0 0 ${SPLIT + SPLIT_WIDTH + 4} ${bottom + 4}`, role: "img", "aria-label": "Timeline" },
      svg("text", { x: NAMES, y: 12, "font-weight": "bold" }, "Cycles"), axis, programming, rows.map((row, index) => drawRow(row, TOP + index * height, height)), key));
  }

  byId("time-legend").append(
    "Frames follow each other back to back. On the left, a bar goes from a layer's first window of a frame to its last", reloads.length ? ", and grey is its stage being programmed" : "",
    ". On the right is how it spends its time at the steady pace. A starved layer waits for input, and a blocked one for room.",
    data.mapping.stages > 1 ? " One that is off the chip waits for its weights or for its stage's turn." : "",
    byId("fold-choice").hidden ? "" : " A folded row shows the time of its busiest layer.");
  folding.onChange(draw);
  draw();
})();
