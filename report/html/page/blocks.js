// The layers, and the rows that show them once repeated blocks are folded.
const layers = records("layers").map((layer) => ({ ...layer, short: clipped(data.short_names[layer.layer], 46), colour: data.colours[layer.layer % data.colours.length] }));

const folding = (() => {
  const [LEAST_LAYERS, LEAST_REPEATS, LONGEST_BLOCK] = [25, 2, 64];
  // Blocks do the same work, and differ only in the numbers in their names.
  const likeness = layers.map(({ name, macs }) => `${name.replaceAll(/\d+/g, "#")} ${macs}`);
  const folds = [];
  for (let first = 0; layers.length >= LEAST_LAYERS && first < layers.length;) {
    let best = { size: 1, repeats: 0 };
    for (let size = 1; size <= LONGEST_BLOCK; size++) {
      let end = first + size;
      while (end < layers.length && likeness[end] === likeness[end - size]) end++;
      const repeats = Math.floor((end - first) / size);
      if (repeats >= LEAST_REPEATS && repeats * size > best.repeats * best.size && (repeats - 1) * size >= 3) best = { size, repeats };
    }
    if (best.repeats > 0) folds.push({ first: first + best.size, end: first + best.size * best.repeats, size: best.size, isOpen: false });
    first += Math.max(1, best.size * best.repeats);
  }
  const listeners = [];
  const changed = () => listeners.forEach((listener) => listener());
  byId("fold").addEventListener("change", ({ target }) => {
    for (const fold of folds) fold.isOpen = !target.checked;
    changed();
  });
  byId("fold-choice").hidden = folds.length === 0;

  /** Each has its `layers` and a `label`. One that stands for several can `open`. */
  function rows(some = layers) {
    const list = [];
    for (const layer of some) {
      const fold = folds.find(({ first, end, isOpen }) => !isOpen && layer.layer >= first && layer.layer < end);
      if (fold && list.at(-1)?.fold === fold) list.at(-1).layers.push(layer);
      else list.push({ fold, layers: [layer] });
    }
    return list.map(({ fold, layers: own }) => (own.length === 1 ? { layers: own, number: String(own[0].layer), label: own[0].short, title: own[0].name } : {
      layers: own, number: `${own[0].layer}\u2013${own.at(-1).layer}`, title: `From ${own[0].name} to ${own.at(-1).name}. Choose it to unfold.`,
      label: `\u25b8 ${own.length === fold.end - fold.first ? `${own.length / fold.size} \u00d7 the ${fold.size > 1 ? `${fold.size} layers` : "layer"} above` : `${own.length} layers of repeated blocks`}`,
      open() {
        fold.isOpen = true;
        changed();
      },
    }));
  }
  /** The layer of the first block that this one repeats, or else itself. */
  function original(number) {
    const fold = folds.find(({ first, end }) => number >= first && number < end);
    return fold ? fold.first - fold.size + ((number - fold.first) % fold.size) : number;
  }
  return { rows, original, onChange: (listener) => listeners.push(listener) };
})();
