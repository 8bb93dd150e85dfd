// Opens on the layer that the address names, else on the first wrong one.

function chooseFromAddress() {
  const named = Number(location.hash.match(/^#layer-(\d+)$/)?.[1]);
  if (layers.length > 0) selection.set(named < layers.length ? named : report.first_wrong_layer ?? 0);
}

addEventListener("hashchange", chooseFromAddress);
chooseFromAddress();
