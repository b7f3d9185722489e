// The page of a sweep: a plot of any two figures, and a table of every point.
(() => {
  const { keys, points } = data;
  // Each figure's label, and -1 if more is better.
  const FIGURES = Object.entries({
    latency_us: ["latency, \u00b5s", 1], frames_per_second: ["frames/s", -1], energy_uj: ["energy, \u00b5J", 1], area_mm2: ["area, mm\u00b2", 1],
    accuracy: ["accuracy", -1], tiles_used: ["tiles", 1], tops_per_w: ["TOPS/W", -1], power_w: ["power, W", 1],
    peak_power_w: ["peak power, W", 1], power_w_per_mm2: ["W/mm\u00b2", 1], energy_delay_uj_us: ["energy \u00d7 delay, \u00b5J \u00b5s", 1],
  }).filter(([name]) => points.some((point) => name in point)).map(([name, [label, sign]]) => ({ name, label, sign }));
  const [WIDTH, HEIGHT, LEFT, BOTTOM, MARGIN, MOST_LABELS, MOST_ROWS] = [760, 460, 74, 48, 30, 14, 2000];
  const models = [...new Set(points.map((point) => point.model))];
  const isSound = (point) => point.status === "ok" && !point.problems;
  const shown = (point, name) => (name in point ? figure(point[name]) : "");

  function showPoint(point) {
    const pairs = [["model", point.model], ...keys.map((key, i) => [key, point.values[i]]), ["chip", point.chip], ["status", point.status], ["problems", point.problems],
      ...FIGURES.map(({ name, label }) => [label, shown(point, name)]), ["bottleneck", point.bottleneck], ["notes", point.notes]];
    byId("details").replaceChildren(html("h3", {}, point.pareto ? "On the front" : "Not on the front"),
      html("dl", { style: "grid-template-columns: max-content 1fr" }, definitions(pairs.filter(([, text]) => text))),
      html("h4", {}, "To run it again"), html("pre", {}, point.command));
  }

  /** Where a value goes between two edges, and round values to mark. */
  function scale(values, from, to) {
    const isLog = byId("log").checked && values.every((value) => value > 0);
    const warp = isLog ? Math.log10 : (value) => value;
    const [least, most] = values.map(warp).reduce(([a, b], x) => [Math.min(a, x), Math.max(b, x)], [Infinity, -Infinity]);
    const room = (most - least) * 0.06 || Math.abs(most) * 0.06 || 1;
    const [low, high] = [least - room, most + room];
    const ticks = [];
    if (isLog && high - low > 0.8) {
      for (let power = Math.floor(low); power <= high; power++) ticks.push(...(high - low > 3 ? [1] : [1, 2, 5]).map((x) => x * 10 ** power));
    } else {
      const [first, last] = isLog ? [10 ** low, 10 ** high] : [low, high];
      const unit = 10 ** Math.floor(Math.log10((last - first) / 6));
      const step = unit * [1, 2, 5, 10].find((x) => (last - first) / (x * unit) <= 7);
      for (let i = Math.ceil(first / step); i * step <= last; i++) ticks.push(i * step);
    }
    return { at: (value) => from + ((warp(value) - low) / (high - low)) * (to - from), ticks: ticks.filter((x) => warp(x) >= low && warp(x) <= high) };
  }

  function draw() {
    const [a, b] = ["across", "up"].map((id) => FIGURES[byId(id).selectedIndex]);
    const drawn = points.filter((point) => a && point.model === byId("model").value && a.name in point && b.name in point);
    if (drawn.length === 0) return byId("plot").replaceChildren("No point has these figures.");
    const x = scale(drawn.map((point) => point[a.name]), LEFT, WIDTH - MARGIN);
    const y = scale(drawn.map((point) => point[b.name]), HEIGHT - BOTTOM, MARGIN / 2);
    const place = (point) => [x.at(point[a.name]).toFixed(1), y.at(point[b.name]).toFixed(1)];
    const tick = (value) => Number(value.toPrecision(8)).toLocaleString("en-US", { maximumSignificantDigits: 8 });
    const best = [];
    for (const point of drawn.filter((one) => one.pareto).sort((p, q) => a.sign * (p[a.name] - q[a.name]) || b.sign * (p[b.name] - q[b.name]))) {
      if (best.length === 0 || b.sign * (point[b.name] - best.at(-1)[b.name]) < 0) best.push(point);
    }
    const marks = drawn.sort((p, q) => p.pareto - q.pareto).map((point) => {
      const [cx, cy] = place(point);
      const mark = svg("circle", {
        cx, cy, r: 5.5, class: point.pareto ? "pareto" : "other", fill: point.pareto ? "#0072b2" : "#fff", "stroke-width": 1.5,
        stroke: point.pareto ? "#fff" : isSound(point) ? "#5c5c68" : "#d55e00", "stroke-dasharray": isSound(point) ? "none" : "2 2", tabindex: point.pareto ? 0 : -1,
      }, svg("title", {}, keys.map((key, i) => `${key}=${point.values[i]}`).join(" ")));
      for (const event of ["mouseenter", "focus"]) mark.addEventListener(event, () => showPoint(point));
      return mark;
    });
    let labelled = [-1e9, -1e9];
    const labels = best.length > MOST_LABELS ? [] : best.flatMap((point) => {
      const [left, top] = place(point).map(Number);
      if (Math.abs(left - labelled[0]) < 50 && Math.abs(top - labelled[1]) < 13) return [];
      labelled = [left, top];
      const flips = left > WIDTH - 120;
      return svg("text", { x: left + (flips ? -9 : 9), y: top - 7, "text-anchor": flips ? "end" : "start", "pointer-events": "none" }, clipped(point.values.join(", "), 24));
    });
    byId("plot").replaceChildren(svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, "font-family": "sans-serif", "font-size": 12, role: "img", "aria-label": `${b.label} against ${a.label}` },
      svg("rect", { width: WIDTH, height: HEIGHT, fill: "#fff" }),
      x.ticks.map((value) => [svg("path", { d: `M${x.at(value).toFixed(1)} ${MARGIN / 2}V${HEIGHT - BOTTOM}`, stroke: "#e4e4ea" }),
        svg("text", { x: x.at(value).toFixed(1), y: HEIGHT - BOTTOM + 16, "text-anchor": "middle" }, tick(value))]),
      y.ticks.map((value) => [svg("path", { d: `M${LEFT} ${y.at(value).toFixed(1)}H${WIDTH - MARGIN}`, stroke: "#e4e4ea" }),
        svg("text", { x: LEFT - 6, y: (y.at(value) + 4).toFixed(1), "text-anchor": "end" }, tick(value))]),
      svg("text", { x: (LEFT + WIDTH) / 2, y: HEIGHT - 8, "text-anchor": "middle" }, a.label),
      svg("text", { transform: `translate(13 ${(HEIGHT - BOTTOM) / 2}) rotate(-90)`, "text-anchor": "middle" }, b.label),
      svg("polyline", { points: best.map(place).join(" "), fill: "none", stroke: "#0072b2" }), marks, labels));
  }

  const columns = [
    ...(models.length > 1 ? [["model", (point) => point.model]] : []),
    ...keys.map((key, i) => [key, (point) => point.values[i]]),
    ...FIGURES.map(({ name, label }) => [label, (point) => point[name] ?? ""]),
    ["front", (point) => (point.pareto ? "yes" : "")], ["status", (point) => point.status],
    ...(points.some((point) => point.problems) ? [["problems", (point) => point.problems]] : []), ["command", (point) => point.command],
  ];

  function fillTable(sortedBy, sign) {
    const value = columns[sortedBy]?.[1];
    const compare = (p, q) => sign * (value(p) - value(q) || String(value(p)).localeCompare(String(value(q))));
    const rows = value ? [...points].sort(compare) : points;
    const headings = columns.map(([label], index) => {
      const button = html("button", {}, label);
      button.addEventListener("click", () => fillTable(index, index === sortedBy ? -sign : 1));
      return html("th", index === sortedBy ? { "aria-sort": sign > 0 ? "ascending" : "descending" } : {}, button);
    });
    const cell = (content, label) => (typeof content === "number" ? html("td", { class: "number" }, figure(content)) : html("td", {}, label === "command" ? html("code", {}, content) : content));
    byId("points").replaceChildren(rows.length > MOST_ROWS ? html("caption", {}, `The first ${figure(MOST_ROWS)}; results.csv has all.`) : "", html("thead", {}, html("tr", {}, headings)),
      html("tbody", {}, rows.slice(0, MOST_ROWS).map((point) => html("tr", {}, columns.map(([label, of]) => cell(of(point), label))))));
  }

  const count = (holds) => figure(points.filter(holds).length);
  byId("counts").append(`${count((point) => point.status === "ok")} of ${figure(points.length)} points are ok, and ${count((point) => point.pareto)} on the front`);
  filled(byId("model"), {}, models.map((model) => html("option", { value: model }, model)));
  byId("model-choice").hidden = models.length < 2;
  for (const [id, first] of [["across", "area_mm2"], ["up", "latency_us"]]) {
    filled(byId(id), {}, FIGURES.map(({ name, label }) => html("option", name === first ? { value: name, selected: "" } : { value: name }, label)));
  }
  for (const id of ["model", "across", "up", "log"]) byId(id).addEventListener("change", draw);
  filled(byId("notes"), {}, data.notes.map((note) => html("li", {}, note)));
  draw();
  fillTable(-1, 1);
  showPoint(points.find((point) => point.pareto) ?? points[0]);
})();
