// The pictures of the first section: energy and area by part, power over time, and the path of a frame.
(() => {
  const { result } = data;

  function showParts(name, field, unit) {
    const LEAST_SHARE = 0.01;
    const parts = records(name).filter((part) => part[field] > 0).sort((a, b) => b[field] - a[field]);
    const small = parts.filter((part) => part.share < LEAST_SHARE);
    const sum = (key) => small.reduce((total, part) => total + part[key], 0);
    const shown = small.length < 2 ? parts : [...parts.slice(0, -small.length), { part: `${small.length} others`, [field]: sum(field), share: sum("share") }];
    byId(`${name}-parts`).parentElement.hidden = parts.length === 0;
    filled(byId(`${name}-parts`), {}, shown.map((part) => [
      html("span", {}, part.part.replace("_", " ").replace(/^(adc|dac)s$/, (_, word) => `${word.toUpperCase()}s`)),
      html("div", { class: "bar", style: `width: ${(100 * part[field]) / parts[0][field]}%` }),
      html("span", { class: "number" }, `${figure(part[field])} ${unit}`), html("span", { class: "number hint" }, percent(part.share)),
    ]));
  }

  function showPower() {
    const bins = records("power");
    byId("power").parentElement.hidden = bins.length < 2;
    if (bins.length < 2) return;
    const [WIDTH, HEIGHT, LEFT, BOTTOM, TOP] = [400, 180, 46, 34, 22];
    const [mhz, end] = [data.arch.clock_mhz, bins.at(-1).start + bins.at(-1).cycles];
    const most = Math.max(result.peak_power_w, ...bins.map((bin) => bin.power_w)) * 1.08 || 1;
    const x = (cycle) => (LEFT + ((WIDTH - LEFT - 14) * cycle) / end).toFixed(1);
    const y = (watts) => HEIGHT - BOTTOM - ((HEIGHT - BOTTOM - TOP) * watts) / most;
    const marks = (span, count) => Array.from({ length: Math.floor(span / roundStep(span, count)) + 1 }, (_, i) => i * roundStep(span, count));
    const [perUnit, unit] = end / mhz >= 5000 ? [1000 * mhz, "ms"] : [mhz, "\u00b5s"];
    const level = (watts, label, kind, left) => [svg("path", { d: `M${LEFT} ${y(watts)}H${x(end)}M${left} 8h22`, class: kind }), svg("text", { x: left + 27, y: 12 }, `${label} ${figure(watts)} W`)];
    byId("power").append(svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, "font-size": 11, role: "img", "aria-label": "Power over time" },
      marks(most, 4).map((watts) => [svg("path", { d: `M${LEFT} ${y(watts)}H${x(end)}`, class: "grid" }), svg("text", { x: LEFT - 5, y: y(watts) + 4, "text-anchor": "end" }, figure(watts))]),
      marks(end / perUnit, 5).map((time) => svg("text", { x: x(time * perUnit), y: HEIGHT - BOTTOM + 14, "text-anchor": "middle" }, figure(time))),
      svg("path", { fill: "#7fb0d4", d: `M${LEFT} ${y(0)}${bins.map((bin) => `V${y(bin.power_w).toFixed(1)}H${x(bin.start + bin.cycles)}`).join("")}V${y(0)}z` }),
      level(result.power_w, "mean", "mean", LEFT), level(result.peak_power_w, "peak", "limit", LEFT + 140),
      svg("text", { x: (LEFT + WIDTH) / 2, y: HEIGHT - 4, "text-anchor": "middle" }, `${unit} of ${result.generation ? "the text" : "frames back to back"}, in steps of ${figure(bins[0].cycles)} cycles`)));
  }

  function showPath() {
    const MOST_LISTED = 8;
    const steps = records("latency_path");
    byId("path").hidden = steps.length === 0;
    const text = ({ step, layer }) => ({
      input: "The input reaches its first layer", loading: "The next stage waits for its weights and its input", host: "Results go to the host, and any operators there run",
    })[step] ?? `${layer} ${layers[layer].short} ${{ start: "works until the next layer can start", work: "does all its windows, as the busiest on the way", finish: "finishes after the layer before it" }[step]}`;
    const colour = ({ layer, step }) => layers[layer]?.colour ?? (step === "loading" ? "#b4b4bc" : "#55555f");
    const share = (cycles) => cycles / result.latency_cycles;
    filled(byId("path-bar"), {}, steps.map((step) => html("span", { style: `width: ${100 * share(step.cycles)}%; background: ${colour(step)}`, title: `${text(step)}: ${figure(step.cycles)} cycles` },
      share(step.cycles) > 0.04 && step.layer !== null ? String(step.layer) : "")));
    const sum = (some) => some.reduce((total, step) => total + step.cycles, 0);
    const groups = [...grouped(steps, (step) => [text({ ...step, layer: folding.original(step.layer) })]).values()];
    const times = (group) => (group.length === 1 ? "" : `, ${group.length} times${group.every(({ layer }) => layer === group[0].layer) ? "" : " over the repeated blocks"}`);
    const listed = new Set([...groups].sort((a, b) => sum(b) - sum(a)).slice(0, MOST_LISTED));
    const rest = groups.filter((group) => !listed.has(group)).flat();
    const row = (swatch, label, cycles) => html("tr", {}, html("td", { class: "number" }, percent(share(cycles))), html("td", { class: "number" }, `${figure(cycles)} cycles`),
      html("td", {}, html("span", { class: "swatch", style: `background: ${swatch}` }), label));
    filled(byId("path-steps"), {}, [groups.filter((group) => listed.has(group)).map((group) => row(colour(group[0]), text(group[0]) + times(group), sum(group))),
      rest.length > 0 ? row("none", `${rest.length} shorter steps`, sum(rest)) : ""]);
  }

  showParts("energy", "energy_uj", "\u00b5J");
  showParts("area", "area_mm2", "mm\u00b2");
  showPower();
  showPath();
})();
