// The page of a sweep or a search: a plot of any two figures, and a table of every point.
(() => {
  const { keys, limits, search } = data;
  const LABELS = {
    latency_us: "latency, \u00b5s", frames_per_second: "frames/s", energy_uj: "energy, \u00b5J", area_mm2: "area, mm\u00b2", power_w: "power, W", accuracy: "accuracy",
    tiles_used: "tiles", tops: "TOPS", tops_per_w: "TOPS/W", tops_per_mm2: "TOPS/mm\u00b2", peak_power_w: "peak power, W", power_w_per_mm2: "W/mm\u00b2",
    energy_delay_uj_us: "energy \u00d7 delay, \u00b5J \u00b5s", "macs.device": "MACs on tiles", "macs.host": "MACs on the host",
  };
  const CHIEF = ["latency_us", "frames_per_second", "energy_uj", "area_mm2", "power_w", "accuracy", search?.objective, ...limits.map((limit) => limit.figure)];
  const [ALL_MODELS, MOST_ROWS] = ["all, as a geometric mean", 2000];
  const labelOf = (name) => LABELS[name] ?? name.replaceAll(/[._]/g, " ");

  const withFigures = (point, numbers) => Object.assign(point, ...data.figures.map(({ name }, i) => (numbers[i] === null ? {} : { [name]: numbers[i] })));
  const own = data.points.map((point) => withFigures({ ...point, isSound: point.status === "ok" && !point.problems }, point.figures));
  for (const chip of data.chips) for (const row of chip.rows) own[row].best = chip.best;
  const joint = data.chips.filter((chip) => chip.figures).map(({ rows, fault, pareto, best, figures }) => withFigures({
    model: ALL_MODELS, values: own[rows[0]].values, chip: own[rows[0]].chip, status: fault || "ok", isSound: !fault, pareto, best,
    command: rows.map((row) => own[row].command).join("\n"),
  }, figures));
  const points = [...(joint.some((point) => point.isSound) ? joint : []), ...own];
  const models = [...new Set(points.map((point) => point.model))];
  const figures = data.figures.filter(({ name }) => own.some((point) => name in point)).map((one) => ({ ...one, label: labelOf(one.name) }))
    .sort((a, b) => CHIEF.includes(b.name) - CHIEF.includes(a.name));
  const chief = figures.filter(({ name }) => CHIEF.includes(name));
  const shown = (point, name) => (name in point ? figure(point[name]) : "");
  const limitText = (limit) => `${labelOf(limit.figure)} ${limit.is_least ? "\u2265" : "\u2264"} ${limit.bound}`;

  const filters = keys.map((key, i) => {
    const values = [...new Set(own.map((point) => point.values[i]))].sort(compareText);
    const select = html("select", { "data-key": key }, html("option", { value: "" }, "any"), values.map((value) => html("option", { value }, value)));
    if (values.length > 1) byId("filters").append(html("label", {}, `${key} `, select));
    return select;
  });
  const chosen = () => points.filter((point) => point.model === byId("model").value && filters.every(({ value }, i) => !value || point.values[i] === value));

  function showPoint(point) {
    const list = (pairs) => html("dl", {}, definitions(pairs.filter(([, text]) => text)));
    const pairsOf = (some) => some.map(({ name, label }) => [label, shown(point, name)]);
    byId("details").replaceChildren(html("h3", {}, point.best ? "The best chip" : point.pareto ? "On the front" : "Not on the front"),
      list([["model", point.model], ...keys.map((key, i) => [key, point.values[i]]), ["chip", point.chip], ["status", point.status], ["problems", point.problems],
        ...pairsOf(chief), ["bottleneck", point.bottleneck]]),
      html("details", {}, html("summary", {}, "Other figures and notes"), list([...pairsOf(figures.filter((one) => !chief.includes(one))), ["notes", point.notes]])),
      html("details", { id: "command" }, html("summary", {}, "To run it again"), html("pre", {}, point.command)));
  }

  function draw() {
    const [a, b] = ["across", "up"].map((id) => figures[byId(id).selectedIndex]);
    const drawn = chosen().filter((point) => a && a.name in point && b.name in point);
    const { plot, legend } = drawn.length === 0 ? { plot: "No point has these figures.", legend: [] }
      : scatter(drawn, a, b, { width: Math.max(320, byId("plot").clientWidth), isLog: byId("log").checked, limits, keys, onPoint: showPoint });
    byId("plot").replaceChildren(plot);
    byId("labels").replaceChildren(...legend.map((text) => html("li", {}, text)));
  }

  function commandButton(point) {
    const button = html("button", {}, "command");
    button.addEventListener("click", () => {
      showPoint(point);
      byId("command").open = true;
      byId("command").scrollIntoView({ block: "nearest" });
    });
    return button;
  }

  let [sortedBy, sign] = [null, 1];
  function fillTable() {
    const columns = [
      ...keys.map((key, i) => [key, (point) => point.values[i]]),
      ...(byId("every-figure").checked ? figures : chief).map(({ name, label }) => [label, (point) => point[name] ?? "", name]),
      ["front", (point) => (point.best ? "best" : point.pareto ? "yes" : "")], ["status", (point) => point.status],
      ...(own.some((point) => point.problems) ? [["problems", (point) => point.problems ?? ""]] : []),
    ];
    const rows = chosen().filter((point) => point.pareto || !byId("only-front").checked);
    const value = columns.find(([label]) => label === sortedBy)?.[1];
    if (value) rows.sort((p, q) => sign * (value(p) - value(q) || compareText(value(p), value(q))));
    const headings = columns.map(([label, , name]) => {
      const button = html("button", {}, label);
      button.addEventListener("click", () => {
        [sortedBy, sign] = [label, label === sortedBy ? -sign : 1];
        fillTable();
      });
      return html("th", { class: name ? "number" : "", ...(label === sortedBy ? { "aria-sort": sign > 0 ? "ascending" : "descending" } : {}) }, button);
    });
    const isBeyond = (name, number) => limits.some((limit) => limit.figure === name && (limit.is_least ? number < limit.bound : number > limit.bound));
    const cell = (content, name) => (typeof content === "number"
      ? html("td", { class: isBeyond(name, content) ? "number beyond" : "number" }, figure(content)) : html("td", { class: "line", title: content }, content));
    byId("points").replaceChildren(rows.length > MOST_ROWS ? html("caption", {}, `The first ${figure(MOST_ROWS)}; results.csv has all.`) : "",
      html("thead", {}, html("tr", {}, headings, html("th", {}))),
      html("tbody", {}, rows.slice(0, MOST_ROWS).map((point) => html("tr", {}, columns.map(([, of, name]) => cell(of(point), name)), html("td", {}, commandButton(point))))));
  }

  function showSearch() {
    const best = points.filter((point) => point.best);
    const head = (labels, firstNumber) => html("thead", {}, html("tr", {}, labels.map((label, i) => html("th", { class: i >= firstNumber ? "number" : "" }, label))));
    byId("search").hidden = false;
    byId("verdict").append(best.length === 0 ? "No chip that was simulated is sound and within the limits."
      : `By ${labelOf(search.objective)}, it is the one in best.yaml, with ${best[0].chip} and the keys below.`);
    if (best.length > 0) byId("best").append(head(["model", ...chief.map(({ label }) => label)], 1), html("tbody", {}, best.map((point) =>
      html("tr", {}, html("td", { class: "line" }, point.model), chief.map(({ name }) => html("td", { class: "number" }, shown(point, name)))))));
    const order = keys.map((_, i) => i).sort((i, j) => search.effects[0][j] - search.effects[0][i]);
    byId("effects").append(head(["key", "best", "within 5% of the best", labelOf(search.objective), ...limits.map((limit) => labelOf(limit.figure))]),
      html("tbody", {}, order.map((i) => html("tr", {}, [keys[i], best[0]?.values[i] ?? "", search.near_best[i].sort(compareText).join(", ")].map((text) => html("td", { class: "line", title: text }, text)),
        search.effects.map((shares) => html("td", { class: "line" }, html("span", { class: "bar", style: `width: ${100 * shares[i]}px` }), ` ${percent(shares[i])}`))))));
  }

  const count = (list, holds) => figure(list.filter(holds).length);
  byId("counts").append(search
    ? `Of ${figure(search.size)} chips, ${figure(search.screened)} were screened and ${figure(data.chips.length)} simulated`
    : `${count(own, (point) => point.status === "ok")} of ${figure(own.length)} points are ok, and ${count(own, (point) => point.pareto)} on the front`);
  if (limits.length > 0) byId("limits").append(html("b", {}, models.length > 1 ? "Limits for each model: " : "Limits: "), limits.map(limitText).join("; "));
  const warnings = data.warnings.map((text) => html("p", { class: "warning" }, `${text}.`));
  filled(byId("warnings"), {}, [warnings.slice(0, 2), warnings.length > 2 ? html("details", {}, html("summary", {}, `${warnings.length - 2} more warnings`), warnings.slice(2)) : ""]);
  if (search) showSearch();
  filled(byId("model"), {}, models.map((model) => html("option", { value: model }, model)));
  byId("model-choice").hidden = models.length < 2;
  const up = search?.objective ?? "latency_us";
  for (const [id, first] of [["across", up === "area_mm2" ? "frames_per_second" : "area_mm2"], ["up", up]]) {
    filled(byId(id), {}, figures.map(({ name, label }) => html("option", name === first ? { value: name, selected: "" } : { value: name }, label)));
  }
  const refresh = () => [draw(), fillTable()];
  for (const control of [...filters, ...["model", "across", "up", "log", "only-front", "every-figure"].map(byId)]) control.addEventListener("change", refresh);
  addEventListener("resize", draw);
  filled(byId("notes"), {}, data.notes.map((note) => html("li", {}, note)));
  refresh();
  showPoint(points.find((point) => point.best) ?? points.find((point) => point.pareto) ?? points[0]);
})();
