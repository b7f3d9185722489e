// The page of `diff`.
(() => {
  const [a, b] = data.sides;
  const changeText = (ratio) => (ratio === null ? "" : `${ratio >= 1 ? "+" : "\u2212"}${Math.abs(100 * (ratio - 1)).toFixed(1)}%`);
  const table = (headings, rows) => (rows.length === 0 ? html("p", { class: "hint" }, "None changed.")
    : html("table", {}, html("thead", {}, html("tr", {}, headings.map((heading, i) => html("th", { class: i > 0 ? "number" : "" }, heading)))), html("tbody", {}, rows)));
  const number = (text) => html("td", { class: "number" }, text);

  function bar(ratio) {
    const HALF = 60;
    const length = ratio > 0 ? Math.min(HALF, (HALF / 2) * Math.abs(Math.log2(ratio))) : HALF;
    return ratio === null ? "" : html("span", { class: "bar", style: `width: ${length}px; margin-left: ${ratio < 1 ? HALF - length : HALF}px` });
  }
  const changeTable = (changes) => table(["", "A", "B", "change", ""], changes.map(({ name, before, after, ratio }) =>
    html("tr", {}, html("td", { class: "line", title: name }, name), [before, after, changeText(ratio)].map(number), html("td", { class: "line" }, bar(ratio)))));

  filled(byId("sides"), {}, definitions([["A", a.name], ["B", b.name]]));
  if (a.model !== b.model) byId("warnings").append(html("p", { class: "warning" }, `The models differ: A ran ${a.model}, and B ran ${b.model}.`));
  const CARDS = { latency_cycles: "Latency", frames_per_second: "Throughput", energy_uj: "Energy", power_w: "Power", area_mm2: "Area" };
  const UNITS = { latency_cycles: "cycles", frames_per_second: "frames/s", energy_uj: "\u00b5J", power_w: "W", area_mm2: "mm\u00b2" };
  for (const [name, label] of Object.entries(CARDS)) {
    const change = data.figures.find((one) => one.name === name);
    byId("figures").append(card(label, change ? changeText(change.ratio) : "the same", change ? `${change.before} \u2192 ${change.after} ${UNITS[name]}` : ""));
  }
  filled(byId("bottleneck"), {}, a.bottleneck === b.bottleneck ? ["The bottleneck is still ", html("b", {}, a.bottleneck), "."]
    : ["The bottleneck moved from ", html("b", {}, a.bottleneck), " to ", html("b", {}, b.bottleneck), "."]);
  byId("keys").append(changeTable(data.keys));
  byId("changes").append(changeTable(data.figures));
  byId("costs").append(changeTable(data.costs));
  const fields = (data.layers[0]?.fields ?? []).map((_, i) => i).filter((i) => data.layers.some((layer) => layer.fields[i].before !== layer.fields[i].after));
  byId("layers").append(table(["layer", ...fields.map((i) => data.layers[0].fields[i].name.replaceAll("_", " "))], data.layers.map((layer) =>
    html("tr", {}, html("td", { class: "line", title: layer.name }, layer.short_name),
      fields.map((i) => layer.fields[i]).map(({ before, after }) => number(before === after ? "=" : `${before} \u2192 ${after}`))))));
})();
