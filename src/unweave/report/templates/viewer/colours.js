// Codes as colours: a bitmap with one pixel for each cell of a section.

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const bytesOf = (hex) => hex.match(/\w\w/g).map((pair) => parseInt(pair, 16));
const colourTables = new Map();

/** Red, green, blue and alpha for each code of a layer. */
function colourTable(layer) {
  if (colourTables.has(layer)) return colourTables.get(layer);
  const colours = bytesOf(layer.colours);
  const table = new Uint8ClampedArray(4 * 65536);
  const span = layer.high - layer.low || 1;
  if (!layer.names) table.set([...bytesOf(scene.masked), 255]);
  for (let code = 1; code < (layer.names?.length ?? 65536); code++) {
    const level = layer.names
      ? (code - 1) % (colours.length / 3)
      : Math.round(255 * clamp((valueOf(layer, code) - layer.low) / span, 0, 1));
    for (let c = 0; c < 3; c++) table[4 * code + c] = colours[3 * level + c];
    table[4 * code + 3] = 255;
  }
  colourTables.set(layer, table);
  return table;
}

function painted(section, layer) {
  const [codes, table, { count }] = [section.codes[layer.raster], colourTable(layer), section];
  const pixels = new Uint8ClampedArray(4 * count);
  const [words, colours] = [pixels, table].map((bytes) => new Uint32Array(bytes.buffer));
  for (let i = 0; i < count; i++) words[i] = colours[codes[i]];
  if (codes.length === 3 * count) {
    for (let i = 0; i < count; i++) {
      for (let c = 0; c < 3 && codes[i]; c++) pixels[4 * i + c] = table[4 * codes[c * count + i]];
    }
  }
  return pixels;
}

/** The input in the colours of `layer`, as far as `weights` say. picture.py does the same. */
function tinted(section, layer, weights) {
  const [pixels, hues] = [scene.layers[0], layer].map((each) => painted(section, each));
  const codes = section.codes[weights.raster];
  for (let i = 0; i < 4 * section.count; i += 4) {
    const share = hues[i + 3] ? clamp(2 * valueOf(weights, codes[i / 4]) || 0, 0, 1) : 0;
    const light = 0.15 + (0.85 * (pixels[i] + pixels[i + 1] + pixels[i + 2])) / (3 * 255);
    for (let c = i; c < i + 3; c++) pixels[c] += share * (light * hues[c] - pixels[c]);
  }
  return pixels;
}

function canvasOf(pixels, width, height) {
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext("2d").putImageData(new ImageData(pixels, width, height), 0, 0);
  return canvas;
}

function bitmap(section, layer, weights) {
  if (!section.bitmaps.has(layer)) {
    const pixels = weights ? tinted(section, layer, weights) : painted(section, layer);
    section.bitmaps.set(layer, canvasOf(pixels, section.columns, section.rows));
  }
  return section.bitmaps.get(layer);
}
