// Sortable tables. Long ones show their first rows until asked, so that the page opens quickly.
(() => {
  const TITLES = {
    layers: "Layers", stages: "Stages", memories: "Memories", dies: "Dies", host_operators: "Operators on the host", links: "Links and ports",
    weight_links: "Weights over links", buffers: "Buffers", energy: "Energy of a frame", area: "Area", unit_costs: "Unit costs",
  };
  const FIRST_SORT = { links: "utilization", weight_links: "bytes_per_batch", buffers: "bytes", energy: "share", area: "share" };
  const UNITS = { energy_uj: "energy (\u00b5J)", area_mm2: "area (mm\u00b2)", power_w: "power (W)", macs: "MACs", op_type: "operators" };
  const MORE_ROWS = 500;
  // These count the frames that were asked for, and the page shows frames back to back.
  const LEFT_OUT = { layers: ["busy_cycles", "starved_cycles", "blocked_cycles", "off_chip_cycles", ...(data.mapping.stages > 1 ? [] : ["off_chip_share"])],
    links: data.mapping.stages > 1 ? [] : ["weight_bytes_per_batch", "share_with_weights"] };

  const shortNames = new Map(layers.map((layer) => [layer.name, layer.short]));

  function makeTable(name, table) {
    const isKept = (_, column) => !LEFT_OUT[name]?.includes(table.headings[column]);
    const [headings, rows] = [table.headings.filter(isKept), table.rows.map((row) => row.filter(isKept))];
    const isNumber = headings.map((_, column) => typeof rows[0][column] !== "string");
    const body = html("tbody", {});
    const more = html("button", {});
    let shown = { links: 12, weight_links: 12, buffers: 12, unit_costs: 12 }[name] ?? 25;

    const cell = (value, column) => {
      const write = /share|utilization/.test(headings[column]) ? percent : figure;
      return isNumber[column] ? html("td", { class: "number" }, value === null ? "" : write(value)) : html("td", /^(bottleneck|source|reason)$/.test(headings[column]) ? { class: "prose" } : { class: "line", title: value }, name === "layers" && headings[column] === "name" ? shortNames.get(value) : value);
    };
    function draw() {
      body.replaceChildren(...rows.slice(0, shown).map((row) => html("tr", {}, row.map(cell))));
      more.hidden = shown >= rows.length;
      more.textContent = `Show ${figure(Math.min(MORE_ROWS, rows.length - shown))} more`;
    }
    function sortBy(column) {
      const was = heads[column].getAttribute("aria-sort");
      const falling = was ? was === "ascending" : isNumber[column];
      for (const head of heads) head.removeAttribute("aria-sort");
      heads[column].setAttribute("aria-sort", falling ? "descending" : "ascending");
      rows.sort((a, b) => (falling ? -1 : 1) * (isNumber[column] ? a[column] - b[column] : compareText(a[column], b[column])));
      draw();
    }
    const heads = headings.map((heading, column) => {
      const head = html("th", { scope: "col", class: isNumber[column] ? "number" : "" }, html("button", {}, UNITS[heading] ?? heading.replace(/_share$/, "").replaceAll("_", " ")));
      head.addEventListener("click", () => sortBy(column));
      return head;
    });
    more.addEventListener("click", () => {
      shown += MORE_ROWS;
      draw();
    });
    name in FIRST_SORT ? sortBy(headings.indexOf(FIRST_SORT[name])) : draw();
    return html("div", { class: "table", id: `table-${name}` },
      html("h3", {}, `${TITLES[name]} `, html("span", { class: "hint" }, rows.length > shown ? `${figure(rows.length)} rows` : "")),
      html("table", {}, html("thead", {}, html("tr", {}, heads)), body), more);
  }

  for (const [name, table] of Object.entries(data.tables)) {
    if (name in TITLES && table.rows.length > 0) byId("tables").append(makeTable(name, table));
  }
})();
