// The first section and the last.
(() => {
  const { result, arch } = data;
  const ratio = (value, unit) => (value === null ? "" : `${figure(value)} ${unit}`);
  const tiles = card("Tiles", figure(data.tiles_used), `of ${arch.mesh.width} \u00d7 ${arch.mesh.height}` + (result ? `, ${percent(result.cell_use)} full` : ""));

  function showBounds(rows) {
    const longest = Math.max(1, ...rows.map(([, cycles]) => cycles));
    filled(byId("bounds"), {}, rows.map(([label, cycles]) => [
      html("span", {}, label),
      html("div", { class: "bar", style: `width: ${(100 * cycles) / longest}%` }),
      html("span", { class: "number" }, `${figure(cycles)} cycles a frame`),
    ]));
  }

  /** What --advise simulated, beside this run. */
  function showRemedies(id, title, remedies) {
    const change = (after, before) => html("td", { class: "number" }, before > 0 ? `${after >= before ? "+" : "\u2212"}${figure(Math.round(Math.abs(1000 * (after / before - 1))) / 10)}%` : "");
    const settings = (set) => Object.entries(set).map(([key, value]) => `${key}=${Array.isArray(value) ? `[${value.join(", ")}]` : value}`).join(" ");
    if (remedies.length === 0) return;
    byId("remedies").append(html("div", { class: "table", id }, html("table", {},
      html("thead", {}, html("tr", {}, html("th", {}, title), ["throughput", "latency", "energy", "area"].map((heading) => html("th", { class: "number" }, heading)))),
      html("tbody", {}, remedies.map((one) => html("tr", {}, html("td", { class: "remedy" }, `${one.what} `, html("code", {}, settings(one.set))), change(result.interval_cycles, one.interval_cycles),
        ["latency_cycles", "energy_uj", "area_mm2"].map((name) => change(one[name], result[name]))))))));
  }

  function showResult() {
    const { bottleneck, interval_cycles: interval, crossbar_bound_cycles: bound, latency_us: us } = result;
    const { generation } = result;
    const time = (micro) => (micro < 1000 ? `${figure(micro)} \u00b5s` : `${figure(micro / 1000)} ms`);
    const pace = generation ? [
      card("First token", time(generation.prefill_cycles / arch.clock_mhz), `after a prompt of ${figure(generation.prompt_tokens)}`),
      card("Later tokens", `${figure(generation.tokens_per_second)} tokens/s`, `one every ${figure(interval)} cycles`),
      card("Cache", `${figure(generation.kv_bytes / 1024)} KiB`, `${figure(generation.kv_tokens)} tokens; ${generation.kv_place}`),
    ] : [
      card("Latency", time(us), `${figure(result.latency_cycles)} cycles`),
      card("Throughput", `${figure(result.frames_per_second)} frames/s`, `one every ${figure(interval)} cycles${result.interval_uncertainty_cycles > 0 ? ` \u00b1 ${figure(result.interval_uncertainty_cycles)}` : ""}`),
    ];
    byId("figures").append(
      ...pace,
      card("Energy", `${figure(result.energy_uj)} \u00b5J`, [generation ? "a token" : "a frame", ratio(result.tops_per_w, "TOPS/W")].filter(Boolean).join(", ")),
      card("Power", `${figure(result.power_w)} W`, [`${figure(result.peak_power_w)} W at peak`, ratio(result.power_w_per_mm2, "W/mm\u00b2")].filter(Boolean).join(", ")),
      card("Area", `${figure(result.area_mm2)} mm\u00b2`, ratio(result.tops_per_mm2, "TOPS/mm\u00b2")),
      tiles,
    );
    byId("bottleneck").append("The bottleneck is ", html("b", {}, bottleneck.name), `: it takes ${percent(bottleneck.utilization)} of the time. `,
      bound > 0 ? `A frame takes ${figure(interval / bound)} times as long as this mapping's crossbars alone would.` : "");
    showBounds([["Crossbars alone", bound], ["No mapping beats", result.interval_bound_cycles], ["Simulated", interval]]);
    byId("advice").append(html("b", {}, "To go faster: "), bottleneck.advice);
    if (!result.advice) return void byId("advice").append(html("span", { class: "hint" }, " ", html("code", {}, "run --advise"), " simulates these, and finds what is oversized."));
    showRemedies("faster", "To go faster, as simulated", result.advice);
    showRemedies("oversized", "To shrink at no loss, as simulated", result.oversized);
    filled(byId("notes"), {}, result.rejected_advice.map((reason) => html("li", {}, `Tried in vain: ${reason}.`)));
  }

  if (result && result.interval_cycles > 0) {
    showResult();
  } else {
    byId("figures").append(tiles, card("Area", `${figure(records("area").reduce((sum, part) => sum + part.area_mm2, 0))} mm\u00b2`, ""));
    if (!result) byId("bottleneck").append("This mapping has not been simulated. `tilecast sim` on its folder adds speed, energy and high-water marks.");
    showBounds([["Crossbars alone", data.crossbar_bound_cycles]]);
  }
  if (result?.analog) {
    const { outputs, crossbars, same_class: same } = result.analog;
    const ratios = Object.entries(outputs).map(([name, { snr_db: db }]) => `${name}: ${db === null ? "exact" : `${figure(db)} dB`}`);
    const total = (field) => Object.values(crossbars).reduce((sum, counts) => sum + counts[field], 0);
    byId("warnings").append(html("p", { class: "warning", id: "analog" }, `Analog error is on. Signal to noise of ${ratios.join(", ")}. ` +
      `${figure(same.right)} of ${figure(same.total)} items keep their top class, and ${figure(total("clipped"))} of ${figure(total("conversions"))} conversions clipped.`));
  }
  for (const problem of data.problems) byId("warnings").append(html("p", { class: "warning" }, `Problem, ${problem}.`));
  for (const note of data.notes.filter((one) => !one.startsWith("OVERFLOW"))) {
    const isGrave = /^(sums may overflow|NOT LOADED|the cells' endurance|a die is larger|the model runs in \d+ stages)/.test(note);
    const text = note[0].toUpperCase() + note.slice(1) + ".";
    isGrave ? byId("warnings").append(html("p", { class: "warning" }, text)) : byId("notes").append(html("li", {}, text));
  }

  // JSON is YAML too, so each value can be written as JSON.
  const yaml = (section, indent) => Object.entries(section).map(([key, value]) =>
    value.constructor === Object && !("source" in value)
      ? `${indent}${key}:\n${yaml(value, `${indent}  `)}`
      : `${indent}${key}: ${JSON.stringify(value, null, 1).replace(/\n */g, " ")}\n`).join("");
  byId("chip").append(yaml(arch, ""));
  filled(byId("origin"), {}, definitions([
    ["Command", data.command], ["Model", data.mapping.model], ["SHA-256", data.model_sha256], ["tilecast", data.version],
  ]));
})();
