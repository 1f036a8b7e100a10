// In words, where a voxel is and what each panel has there.

const plain = (value, digits) => String(Number(value.toPrecision(digits)));

/** A list of phrases, or none if the plane's slice has not come yet. */
function describe(plane, voxel, view) {
  const found = cellAt(plane.sections, voxel[plane.down], voxel[plane.right]);
  if (!found) return [];
  const { section, index } = found;
  const [values, seen] = [[], new Set()];
  for (const panel of scene.panels) {
    const layer = layerOf(panel, view);
    if (!layer || seen.has(layer.raster)) continue;
    seen.add(layer.raster);
    const all = section.codes[layer.raster];
    const codes = Array.from({ length: all.length / section.count }, (_, channel) => {
      return all[channel * section.count + index];
    });
    values.push(`${panel.title}: ${valueText(layer, codes, section.reduced)}`);
  }
  const remarks = values.some((text) => text.includes("≈")) ? ["≈ is rounded"] : [];
  if (section.reduced) {
    const cell = `${section.cellHeight} × ${section.cellWidth} voxels`;
    const what = plane.sampled ? `a sample of ${cell}` : cell;
    remarks.push(`each is the mean of ${what}, or the commonest class`);
  }
  return [positionText(voxel), ...values, ...remarks];
}

function positionText(voxel) {
  const axes = [0, 1, 2].slice(3 - scene.ndim);
  const indices = axes.map((axis) => `${"zyx"[axis]} ${voxel[axis]}`).join(", ");
  if (axes.every((axis) => scene.spacing[axis] === 1)) return indices;
  const lengths = axes.map((axis) => plain(voxel[axis] * scene.spacing[axis], 5));
  return `${indices} (${lengths.join(", ")} ${scene.unit})`;
}

function valueText(layer, codes, reduced) {
  if (layer.names) return (layer.exact || !codes[0] ? "" : "≈ ") + layer.names[codes[0]];
  if (!codes[0]) return "masked";
  const exact = scene.rasters[layer.raster].exact && !reduced;
  const numbers = codes.map((code) => {
    const sign = code === 1 ? "≤ " : code === 65535 ? "≥ " : exact ? "" : "≈ ";
    return sign + plain(valueOf(layer, code), 15);
  });
  const remark = layer.remark && `(${layer.remark})`;
  return [numbers.join(", "), layer.unit, remark].filter(Boolean).join(" ");
}
