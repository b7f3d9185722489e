// Brings the floor plans, which floor_plan.cpp draws, to life.
(() => {
  const CELL = 60, FIRST_CENTRE = 64, HALF_TILE = 19;
  const plans = [...byId("plans").children];
  if (plans.length === 0) return void (byId("floor").hidden = true);

  const units = Object.entries(data.mapping.map_dict).map(([key, entry]) => ({ key, layer: parseInt(key, 10), entry }));
  const placeOf = ({ entry }) => `${entry.stage}:${entry.position}`;
  const unitsAt = grouped(units, (unit) => [placeOf(unit)]);
  const unitsOfLayer = grouped(units, (unit) => [unit.layer]);
  const ends = (flow) => [...flow.sources, ...flow.destinations].filter((key) => Object.hasOwn(data.mapping.map_dict, key));
  const flowsOfUnit = grouped([...data.mapping.flows, ...data.mapping.weight_flows], ends);
  const buffersOfUnit = grouped(records("buffers"), (buffer) => [buffer.unit]);
  const flowsOf = (some) => [...new Set(some.flatMap((unit) => flowsOfUnit.get(unit.key) ?? []))];
  let stage = 0, tiles = new Map(), chosen = null;

  /** Each kind of flow has its own lane, so that they can be told apart on one link. */
  function routePath(flow) {
    const lane = { merge: -8, gather: 8, weights: 4 }[flow.kind] ?? 0;
    const point = (x, y, dx, dy) => `${FIRST_CENTRE + x * CELL + dx * (HALF_TILE - 6) + lane * Math.abs(dy)} ${FIRST_CENTRE + y * CELL + dy * (HALF_TILE - 6) + lane * Math.abs(dx)}`;
    const d = flow.links.map(([x1, y1, x2, y2]) => {
      const [dx, dy] = [Math.sign(x2 - x1), Math.sign(y2 - y1)];
      return `M${point(x1, y1, dx, dy)}L${point(x2, y2, -dx, -dy)}`;
    });
    return svg("path", { d: d.join(""), class: flow.kind });
  }

  /** Lays a veil over the plan and copies of these units' tiles on that, which is quick however many tiles there are. */
  function lightUp(keys = [], flows = []) {
    byId("plans").querySelector(".routes")?.remove();
    const entries = keys.map((key) => data.mapping.map_dict[key]).filter((entry) => entry.stage === stage);
    const lit = [...new Set(entries.map((entry) => tiles.get(String(entry.position))))].map((tile) => {
      const copy = tile.cloneNode(true);
      copy.classList.remove("tile");
      return copy;
    });
    if (lit.length === 0) return;
    const veil = svg("rect", { width: "100%", height: "100%", fill: "#fff", opacity: 0.7 });
    plans[stage].append(svg("g", { class: "routes" }, veil, lit, flows.filter((flow) => flow.stage === stage).map(routePath)));
  }

  function pointable(item, light) {
    for (const event of ["mouseenter", "focus"]) item.addEventListener(event, light);
    for (const event of ["mouseleave", "blur"]) item.addEventListener(event, () => lightUp());
    item.tabIndex = 0;
    return item;
  }

  const plain = (value) => (typeof value === "string" ? value : JSON.stringify(value, (_, x) => (typeof x === "number" ? +x.toPrecision(7) : x)).replaceAll('"', "").replaceAll(",", ", "));
  const few = (keys) => (keys.length > 3 ? `${keys.length} units` : keys.join(" and "));

  function unitDetails({ key, layer, entry }) {
    const { tqc: { steps = [], ...tqc }, xbar_icfg: runs, position, stage: _, ...fields } = entry;
    const shownRuns = runs.length > 9 ? `${plain(runs.slice(0, 4))} and ${runs.length - 4} more` : plain(runs);
    const pairs = (object) => Object.entries(object).map(([name, value]) => [name, plain(value)]);
    return [
      html("h3", {}, `Unit ${key}: ${layers[layer].name}`),
      html("dl", {}, definitions([...pairs(fields), ["xbar_icfg", shownRuns]])),
      html("h4", {}, "TQC"),
      html("dl", {}, definitions([...pairs(tqc), ...steps.map(({ step, ...rest }) => [step, pairs(rest).map((pair) => pair.join(" ")).join("; ")])])),
      html("h4", {}, "Buffers"),
      html("ul", {}, (buffersOfUnit.get(key) ?? []).map((b) =>
        html("li", {}, `${b.flow} ${b.buffer}: ${figure(b.pixels)} pixels, ${figure(b.bytes)} bytes` + (b.high_water_pixels === null ? "" : `; held ${figure(b.high_water_pixels)}`)))),
    ];
  }

  function showTile(tile) {
    const here = unitsAt.get(`${stage}:${tile.dataset.at}`);
    const flows = flowsOf(here);
    byId("details").replaceChildren(filled(document.createDocumentFragment(), {}, [
      html("h3", {}, `Tile (${tile.dataset.at.replace(",", ", ")}): ${percent(tile.dataset.fill)} full, ${percent(tile.dataset.activity)} busy${data.result ? `, ${figure(1000 * tile.dataset.power)} mW` : ""}`),
      html("ul", { id: "flows" }, flows.map((flow) =>
        pointable(html("li", {}, html("b", {}, flow.kind), ` ${few(flow.sources)} \u2192 ${few(flow.destinations)}, ${figure(flow.bytes_per_frame ?? flow.bytes_per_batch)} bytes`), () => lightUp(ends(flow), [flow])))),
      here.map(unitDetails),
    ]));
    lightUp([...here.map((unit) => unit.key), ...flows.flatMap(ends)], flows);
  }

  function choose(tile) {
    chosen?.classList.remove("chosen");
    chosen = tile === chosen ? null : tile;
    chosen?.classList.add("chosen");
  }

  /** One hue, from light to dark. The number is on the tile too. */
  function colourTiles() {
    const by = byId("colour").value;
    const all = [...byId("plans").querySelectorAll(".tile")];
    const most = by === "power" ? all.reduce((watts, tile) => Math.max(watts, tile.dataset.power), 1e-12) : 1;
    const [perWatt, unit] = most < 1 ? [1000, "mW"] : [1, "W"];
    for (const tile of all) {
      const label = tile.querySelector("text");
      tile.dataset.label ??= label.textContent;
      const share = by === "layer" ? null : tile.dataset[by] / most;
      for (const stripe of tile.querySelectorAll("rect")) stripe.style.fill = share === null ? "" : `hsl(208 70% ${93 - 65 * share}%)`;
      label.style.fill = share > 0.6 ? "#fff" : "";
      label.textContent = share === null ? tile.dataset.label : by === "power" ? String(+(share * most * perWatt).toFixed(most * perWatt < 10 ? 2 : 0)) : percent(share);
    }
    byId("legend").textContent = {
      layer: "A tile shows its first layer's number, and + if it has more.",
      fill: "A tile shows the share of its cells that hold a weight.",
      activity: "A tile shows the share of the time for which its crossbar or its vector unit works.",
    power: `A tile shows the ${unit} that it draws at the steady pace, over all stages and without the mesh.`,
    }[by] + (byId("plans").querySelector(".bottleneck") ? " A red ring marks the bottleneck." : "") + " H is a host port, and M a memory's. A dashed frame is a die, tiles on one grey patch share a router, and a cross marks what is dead. Lit routes are solid for pixels, dashed for partial sums, dotted for second operands and thin for weights.";
  }

  function showStage(wanted) {
    lightUp();
    choose(null);
    stage = Math.min(plans.length - 1, Math.max(0, wanted));
    plans.forEach((plan, index) => plan.classList.toggle("hidden", index !== stage));
    tiles = new Map([...plans[stage].querySelectorAll(".tile")].map((tile) => [tile.dataset.at, tile]));
    byId("stage").value = `Stage ${stage} (of ${plans.length})`;
    byId("earlier").disabled = stage === 0;
    byId("later").disabled = stage === plans.length - 1;
    byId("details").replaceChildren(html("p", { class: "hint" }, "Point at a tile to see what it holds, or at a layer to see its routes. Click a tile to keep it here while you point at its flows."));
    listLayers();
  }

  function listLayers() {
    const here = layers.filter(({ layer }) => unitsOfLayer.get(layer).some((unit) => unit.entry.stage === stage));
    byId("layer-list").replaceChildren(...folding.rows(here).map(({ layers: some, number, label, title, open }) => {
      const own = some.flatMap(({ layer }) => unitsOfLayer.get(layer));
      const item = html("li", { title, class: open ? "fold" : "" }, open ? "" : html("span", { class: "swatch", style: `background: ${some[0].colour}` }), html("b", {}, number), ` ${label}`);
      if (open) item.addEventListener("click", open);
      if (open) item.addEventListener("keydown", (event) => event.key === "Enter" && open());
      return pointable(item, () => lightUp(own.map((unit) => unit.key), flowsOf(own)));
    }));
  }

  const tileOf = (event) => event.target.closest(".tile");
  byId("plans").addEventListener("mouseover", (event) => chosen || (tileOf(event) ? showTile(tileOf(event)) : lightUp()));
  byId("plans").addEventListener("mouseleave", () => chosen || lightUp());
  byId("plans").addEventListener("click", (event) => {
    choose(tileOf(event));
    chosen ? showTile(chosen) : lightUp();
  });
  byId("colour").addEventListener("change", colourTiles);
  byId("zoom").addEventListener("input", (event) => byId("plans").style.setProperty("--zoom", event.target.value));
  byId("earlier").addEventListener("click", () => showStage(stage - 1));
  byId("later").addEventListener("click", () => showStage(stage + 1));
  byId("stepper").hidden = plans.length === 1;
  if (data.result) byId("colour").append(html("option", {}, "power"));
  folding.onChange(listLayers);
  showStage(0);
  colourTiles();
})();
