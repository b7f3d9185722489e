// A row for each layer: when it works on each frame, and how its time splits up.
(() => {
  if (!data.timeline?.work.length) return void byId("time-legend").append("Nothing has been simulated on tiles.");
  const { work, reloads } = data.timeline;
  const NAMES = 250, SPAN = 780, SPLIT = 1060, SPLIT_WIDTH = 220, TOP = 40;
  const row = layers.length > 40 ? 13 : 18;
  const bottom = TOP + layers.length * row;
  const end = work.reduce((most, span) => Math.max(most, span[3]), 1);
  const x = (cycle) => NAMES + (SPAN * cycle) / end;
  const box = (left, top, width, height, attributes, title) =>
    svg("rect", { x: left, y: top, width, height, ...attributes }, svg("title", {}, title));

  const power = 10 ** Math.floor(Math.log10(Math.max(1, end / 6)));
  const step = power * [1, 2, 5, 10].find((factor) => end / (factor * power) <= 6);
  const axis = Array.from({ length: Math.floor(end / step) + 1 }, (_, i) => [
    svg("path", { d: `M${x(i * step)} ${TOP - 4}V${bottom}`, stroke: "#d8d8de" }),
    svg("text", { x: x(i * step), y: TOP - 8, "text-anchor": "middle" }, figure(i * step)),
  ]);
  const programming = reloads.map(([from, to, first, last]) =>
    box(x(from), TOP + first * row, x(to) - x(from), (last - first + 1) * row, { fill: "#000", opacity: 0.13 }, `Programming: ${figure(to - from)} cycles`));

  const frames = work.map(([layer, frame, from, to]) => {
    const [left, top, width, isDark] = [x(from), TOP + layer * row, Math.max(1, x(to) - x(from)), frame % 2 === 0];
    return [
      box(left, top + 1, width, row - 2, { fill: isDark ? "#2b4a6f" : "#9ad2f2" }, `${layers[layer].name}\nframe ${frame}: cycles ${figure(from)} to ${figure(to)}`),
      width > 14 ? svg("text", { x: left + 3, y: top + row / 2 + 4, fill: isDark ? "#fff" : "#000" }, String(frame)) : "",
    ];
  });

  const STATES = ["busy", "starved", "blocked", ...(data.mapping.stages > 1 ? ["off_chip"] : [])];
  const spoken = (state) => state.replace("_", " ");
  const rows = layers.map((layer) => {
    const top = TOP + layer.layer * row;
    let left = SPLIT;
    return [
      svg("text", { x: NAMES - 8, y: top + row / 2 + 4, "text-anchor": "end" }, `${clipped(layer.name, 32)} ${layer.layer}`, svg("title", {}, layer.name)),
      ...STATES.map((state) => {
        const share = layer[`${state}_cycles`] / data.result.total_cycles;
        left += SPLIT_WIDTH * share;
        return box(left - SPLIT_WIDTH * share, top + 1, SPLIT_WIDTH * share, row - 2, { class: state }, `${spoken(state)} ${percent(share)}`);
      }),
    ];
  });
  const key = STATES.map((state, i) => [
    box(SPLIT + 58 * i - 8, TOP - 18, 10, 10, { class: state }, spoken(state)),
    svg("text", { x: SPLIT + 58 * i + 4, y: TOP - 9 }, spoken(state)),
  ]);

  byId("time-legend").append(
    "Left: frames back to back, from a layer's first window of each to its last", reloads.length ? "; in grey, its stage is being programmed" : "",
    `. Right: the ${figure(data.result.total_cycles)} cycles of the frames that were asked for. A starved layer waits for input, and a blocked one for room.`,
    data.mapping.stages > 1 ? " One that is off the chip waits for its weights or for its stage's turn." : "");
  byId("timeline").append(svg("svg", { viewBox: `0 0 ${SPLIT + SPLIT_WIDTH + 4} ${bottom + 4}`, role: "img", "aria-label": "Timeline" },
    svg("text", { x: NAMES, y: 12, "font-weight": "bold" }, "Cycles"), axis, programming, frames, rows, key));
})();
