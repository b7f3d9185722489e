// A plot of points by two figures, with the limits on those and labels for the best.

/** Where a value goes between two edges, and round values to mark. */
function scale(values, from, to, wantsLog) {
  const isLog = wantsLog && values.every((value) => value > 0);
  const warp = isLog ? Math.log10 : (value) => value;
  const [least, most] = values.map(warp).reduce(([a, b], x) => [Math.min(a, x), Math.max(b, x)], [Infinity, -Infinity]);
  const room = (most - least) * 0.06 || Math.abs(most) * 0.06 || 1;
  const [low, high] = [least - room, most + room];
  const count = Math.abs(to - from) > 320 ? 7 : 4;
  const ticks = [];
  if (isLog && high - low > 0.8) {
    for (let power = Math.floor(low); power <= high; power++) ticks.push(...(high - low > count / 3 ? [1] : [1, 2, 5]).map((x) => x * 10 ** power));
  } else {
    const [first, last] = isLog ? [10 ** low, 10 ** high] : [low, high];
    const step = roundStep(last - first, count);
    for (let i = Math.ceil(first / step); i * step <= last; i++) ticks.push(i * step);
  }
  const holds = (value) => warp(value) >= low && warp(value) <= high;
  return { at: (value) => from + ((warp(value) - low) / (high - low)) * (to - from), ticks: ticks.filter(holds), holds };
}

/** Gives the plot, and the texts of the labels that were too long for it and are numbers there. */
function scatter(points, a, b, { width, isLog, limits, keys, onPoint }) {
  const [HEIGHT, LEFT, BOTTOM, MARGIN, MOST_LABELS, LETTER] = [Math.min(460, width), 74, 48, 16, 14, 6.6];
  const x = scale(points.map((point) => point[a.name]), LEFT, width - MARGIN, isLog);
  const y = scale(points.map((point) => point[b.name]), HEIGHT - BOTTOM, MARGIN, isLog);
  const place = (point) => [x.at(point[a.name]), y.at(point[b.name])];
  const tick = (value) => Number(value.toPrecision(8)).toLocaleString("en-US", { maximumSignificantDigits: 8 }).replace(/^-0$/, "0");
  const upright = (at, attributes) => svg("path", { d: `M${at} ${MARGIN}V${HEIGHT - BOTTOM}`, ...attributes });
  const level = (at, attributes) => svg("path", { d: `M${LEFT} ${at}H${width - MARGIN}`, ...attributes });

  const best = [];
  for (const point of points.filter((one) => one.pareto).sort((p, q) => a.sign * (p[a.name] - q[a.name]) || b.sign * (p[b.name] - q[b.name]))) {
    if (best.length === 0 || b.sign * (point[b.name] - best.at(-1)[b.name]) < 0) best.push(point);
  }
  const marks = [...points].sort((p, q) => p.pareto - q.pareto || p.best - q.best).map((point) => {
    const [cx, cy] = place(point);
    const mark = svg("circle", { cx, cy, r: point.best ? 8 : 5.5, class: `${point.pareto ? "pareto" : point.isSound ? "other" : "unsound"}${point.best ? " best" : ""}`, tabindex: point.pareto ? 0 : -1 },
      svg("title", {}, keys.map((key, i) => `${key}=${point.values[i]}`).join(" ")));
    for (const event of ["mouseenter", "focus"]) mark.addEventListener(event, () => onPoint(point));
    return mark;
  });

  // A label names only the keys in which the labelled points differ, by as little as tells those apart.
  const labelled = best.filter((_, i) => i % Math.ceil(best.length / MOST_LABELS) === 0);
  const named = keys.map((_, i) => i).filter((i) => labelled.length === 1 || labelled.some((point) => point.values[i] !== labelled[0].values[i]));
  const leaf = (key) => key.split(".").at(-1);
  const short = (key) => (keys.filter((other) => leaf(other) === leaf(key)).length > 1 ? key : leaf(key));
  const texts = labelled.map((point) => named.map((i) => `${short(keys[i])}=${point.values[i]}`).join(" "));
  /** Each goes above or below its point, where it covers no other label and no other labelled point; or else is null. */
  function placed(words) {
    const boxes = labelled.map(place).map(([cx, cy]) => [cx - 6, cy + 5, 12]);
    return labelled.map((point, i) => {
      const [[cx, cy], length] = [place(point), words[i].length * LETTER];
      const left = cx + 9 + length > width ? cx - 9 - length : cx + 9;
      const top = [cy - 8, cy + 18].find((at) => boxes.every(([l, t, w]) => Math.abs(t - at) > 11 || l > left + length || l + w < left));
      if (top === undefined) return null;
      boxes.push([left, top, length]);
      return svg("text", { x: left, y: top, class: "label" }, words[i]);
    });
  }
  const isNumbered = texts.some((text) => text.length * LETTER > (width - LEFT) / 2.6) || placed(texts).includes(null);
  const labels = placed(isNumbered ? texts.map((_, i) => String(i + 1)) : texts).filter(Boolean);

  const bounds = limits.map(({ figure: name, bound }) => [
    name === a.name && x.holds(bound) ? [upright(x.at(bound), { class: "limit" }), svg("text", { x: x.at(bound) + 4, y: MARGIN + 10, class: "label" }, "limit")] : [],
    name === b.name && y.holds(bound) ? [level(y.at(bound), { class: "limit" }), svg("text", { x: LEFT + 4, y: y.at(bound) - 4, class: "label" }, "limit")] : [],
  ]).flat();
  const plot = svg("svg", { viewBox: `0 0 ${width} ${HEIGHT}`, "font-size": 12, role: "img", "aria-label": `${b.label} against ${a.label}` },
    x.ticks.map((value) => [upright(x.at(value), { class: "grid" }), svg("text", { x: x.at(value), y: HEIGHT - BOTTOM + 16, "text-anchor": "middle" }, tick(value))]),
    y.ticks.map((value) => [level(y.at(value), { class: "grid" }), svg("text", { x: LEFT - 6, y: y.at(value) + 4, "text-anchor": "end" }, tick(value))]),
    svg("text", { x: (LEFT + width) / 2, y: HEIGHT - 8, "text-anchor": "middle" }, a.label),
    svg("text", { transform: `translate(11 ${(HEIGHT - BOTTOM) / 2}) rotate(-90)`, "text-anchor": "middle" }, b.label),
    bounds, svg("polyline", { points: best.map(place).join(" "), fill: "none", stroke: "#0072b2" }), marks, labels);
  return { plot, legend: isNumbered ? texts : [] };
}
