// The page's codes, as coding.py packs them, cut into the sections that a plane shows.

const scene = JSON.parse(document.getElementById("scene").textContent);
const boxes = JSON.parse(document.getElementById("boxes").textContent);
const volumes = new Map(); // boxes that serve every slice are unpacked only once

async function unpack(text) {
  const [lags, base64] = text.split(":");
  const letters = atob(base64);
  const deflated = new Uint8Array(letters.length);
  for (let i = 0; i < letters.length; i++) deflated[i] = letters.charCodeAt(i);
  const stream = new Response(deflated).body.pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const count = bytes.length / 2;
  const codes = new Uint16Array(count);
  for (let i = 0; i < count; i++) codes[i] = bytes[i] + 256 * bytes[count + i] - 128;
  for (const lag of lags.split(",").map(Number)) {
    for (let i = lag; i < count; i++) codes[i] += codes[i - lag];
  }
  return codes;
}

function unpackBox(box) {
  const codes = volumes.get(box) ?? Promise.all(box.data.map(unpack));
  if (box.across.length > 1) volumes.set(box, codes);
  return codes;
}

/** The slices across `axis` that the page has, in order. */
function slicesAcross(axis) {
  const slices = boxes
    .filter((box) => box.across.includes(axis))
    .flatMap((box) => Array.from({ length: box.size[axis] }, (_, i) => box.start[axis] + i));
  return [...new Set(slices)].sort((a, b) => a - b);
}

/** A rectangle of cells in one slice, with the codes of every raster, a channel after another. */
class Section {
  bitmaps = new Map();

  constructor(box, codes, { axis, down, right }, slice) {
    [this.top, this.left] = [box.start[down], box.start[right]];
    [this.rows, this.columns] = [box.size[down], box.size[right]];
    [this.cellHeight, this.cellWidth] = [box.cell[down], box.cell[right]];
    this.count = this.rows * this.columns;
    const strides = [box.size[1] * box.size[2], box.size[2], 1];
    const [length, first] = [box.size[0] * strides[0], (slice - box.start[axis]) * strides[axis]];
    this.codes = codes.map((all) => {
      const own = new Uint16Array((all.length / length) * this.count);
      for (let channel = first, i = 0; channel < all.length; channel += length) {
        for (let row = 0; row < this.rows; row++) {
          let from = channel + row * strides[down];
          for (let n = 0; n < this.columns; n++, from += strides[right]) own[i++] = all[from];
        }
      }
      return own;
    });
  }

  get reduced() {
    return this.cellHeight * this.cellWidth > 1;
  }

  /** The row of cells that holds a row of voxels, or -1. */
  row(y) {
    const row = Math.floor((y - this.top) / this.cellHeight);
    return row >= 0 && row < this.rows ? row : -1;
  }

  column(x) {
    const column = Math.floor((x - this.left) / this.cellWidth);
    return column >= 0 && column < this.columns ? column : -1;
  }
}

/** All that the page has of a slice: the whole of it, and then any crops. */
function loadSections(plane, slice) {
  const { axis } = plane;
  const held = boxes.filter(({ across, start, size }) => {
    return across.includes(axis) && slice >= start[axis] && slice < start[axis] + size[axis];
  });
  return Promise.all(held.map(async (box) => new Section(box, await unpackBox(box), plane, slice)));
}

/** The finest section that has a voxel, and the index of its cell there. */
function cellAt(sections, y, x) {
  const section = sections.findLast((each) => each.row(y) >= 0 && each.column(x) >= 0);
  return section && { section, index: section.row(y) * section.columns + section.column(x) };
}

/** The number that a code of a layer stands for. The code 0 is for what is masked. */
function valueOf(layer, code) {
  const { base, step } = scene.rasters[layer.raster];
  return code ? (base + code) * step : NaN;
}
