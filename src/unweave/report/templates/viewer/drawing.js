// One panel on its canvas. `at` is the camera's placement, in the canvas's own pixels.

const ARROW = 26; // CSS pixels: the length of the arrow in the key

function drawPanel(canvas, plane, panel, settings) {
  const [width, height] = [plane.width, plane.height].map((n) => Math.round(n * devicePixelRatio));
  Object.assign(canvas, { width, height });
  const layer = layerOf(panel, settings.view);
  if (!layer || !width || !height) return;
  const [context, at] = [canvas.getContext("2d"), placement(plane, width / plane.width)];
  context.rect(at.x.origin, at.y.origin, at.x.voxels * at.x.size, at.y.voxels * at.y.size);
  context.clip(); // the last cells may reach past the last voxels
  for (const section of plane.sections) {
    context.globalAlpha = 1;
    if (panel.overlay) drawCells(context, at, section, bitmap(section, scene.layers[0]));
    if (panel.overlay) context.globalAlpha = settings.outlines ? 0 : settings.opacity;
    drawCells(context, at, section, bitmap(section, layer, scene.layers[panel.tint]));
  }
  context.globalAlpha = settings.opacity;
  if (panel.overlay && settings.outlines) drawOutlines(context, at, plane.sections, layer);
  context.globalAlpha = 1;
  if (panel.arrows.length) drawArrows(context, at, plane, panel);
  for (const crop of plane.sections.slice(1)) drawBorder(context, at, crop);
}

function layerOf(panel, view) {
  return scene.layers[panel.views[view] ?? Object.values(panel.views)[0]];
}

/** Only the cells that are in view are passed on, since huge rectangles lose precision. */
function drawCells(context, at, section, image) {
  const visible = ({ size, origin }, first, side, cells, pixels) => {
    const [start, step] = [origin + first * size, side * size];
    const from = Math.max(Math.floor(-start / step), 0);
    const count = Math.min(Math.ceil((pixels - start) / step), cells) - from;
    return { from, count, start: start + from * step, length: count * step, step };
  };
  const x = visible(at.x, section.left, section.cellWidth, section.columns, context.canvas.width);
  const y = visible(at.y, section.top, section.cellHeight, section.rows, context.canvas.height);
  if (x.count <= 0 || y.count <= 0) return;
  context.imageSmoothingEnabled = Math.min(x.step, y.step) < 1.5; // or fine stripes would alias
  context.imageSmoothingQuality = Math.min(x.step, y.step) < 1 ? "high" : "low";
  context.drawImage(image, x.from, y.from, x.count, y.count, x.start, y.start, x.length, y.length);
}

/** A line just inside each label's boundary, which stays thin at every zoom. */
function drawOutlines(context, at, sections, layer) {
  const { width, height } = context.canvas;
  const voxels = ({ size, origin, voxels }, length) =>
    Array.from({ length }, (_, i) => clamp((i + 0.5 - origin) / size, 0, voxels - 0.5));
  const [xs, ys] = [voxels(at.x, width), voxels(at.y, height)];
  const labels = new Uint16Array(width * height);
  for (const section of sections) {
    const [codes, columns] = [section.codes[layer.raster], xs.map((x) => section.column(x))];
    for (let y = 0; y < height; y++) {
      const first = section.row(ys[y]) * section.columns;
      for (let x = 0; x < width && first >= 0; x++) {
        if (columns[x] >= 0) labels[y * width + x] = codes[first + columns[x]];
      }
    }
  }
  const thick = Math.ceil(
    devicePixelRatio * (Math.min(at.x.size, at.y.size) > 8 * devicePixelRatio ? 2 : 1),
  );
  const [words, colours] = [
    new Uint32Array(labels.length),
    new Uint32Array(colourTable(layer).buffer),
  ];
  const compare = (a, b) => {
    if (labels[a] !== labels[b]) [words[a], words[b]] = [colours[labels[a]], colours[labels[b]]];
  };
  for (let i = 0; i < labels.length; i++) {
    if (i % width >= thick) compare(i, i - thick);
    if (i >= thick * width) compare(i, i - thick * width);
  }
  context.drawImage(canvasOf(new Uint8ClampedArray(words.buffer), width, height), 0, 0);
}

/** The length that the arrow in the key stands for. */
function arrowReach(panel) {
  return Number(Math.max(...panel.arrows.map((index) => scene.layers[index].high)).toPrecision(2));
}

/** The part of each vector that lies in the plane, from voxels that are about an arrow apart. */
function drawArrows(context, at, plane, panel) {
  const longest = ARROW * devicePixelRatio;
  const voxels = ({ size, origin, voxels }, pixels) => {
    const [step, found] = [Math.ceil((1.15 * longest) / size), []];
    const end = Math.min((pixels - origin) / size, voxels);
    const first = Math.floor(((voxels - 1) % step) / 2);
    for (let n = Math.max(Math.floor(-origin / size / step), 0); first + n * step < end; n++) {
      found.push(first + n * step + 0.5);
    }
    return found;
  };
  context.beginPath();
  for (const y of voxels(at.y, context.canvas.height)) {
    for (const x of voxels(at.x, context.canvas.width)) {
      const { section, index } = cellAt(plane.sections, y, x);
      const [dx, dy] = [plane.right, plane.down].map((axis) => {
        const layer = scene.layers[panel.arrows.at(axis - 3)];
        return (valueOf(layer, section.codes[layer.raster][index]) * longest) / arrowReach(panel);
      });
      if (Number.isNaN(dx + dy)) continue;
      traceArrow(context, at.x.origin + x * at.x.size, at.y.origin + y * at.y.size, dx, dy);
    }
  }
  context.lineCap = context.lineJoin = "round";
  strokeTwice(context, "#ffe94a");
}

function traceArrow(context, x, y, dx, dy) {
  const [turn, head] = [Math.atan2(dy, dx), Math.min(Math.hypot(dx, dy) / 2, 6 * devicePixelRatio)];
  const barb = (by) => [x + dx - head * Math.cos(turn + by), y + dy - head * Math.sin(turn + by)];
  context.moveTo(x, y);
  context.lineTo(x + dx + 0.01, y + dy); // so that no motion leaves a dot
  context.moveTo(...barb(-0.5));
  context.lineTo(x + dx, y + dy);
  context.lineTo(...barb(0.5));
}

/** Marks where a crop lies. */
function drawBorder(context, { x, y }, { left, top, columns, rows }) {
  const gap = 2 * devicePixelRatio;
  const [width, height] = [columns * x.size + 2 * gap, rows * y.size + 2 * gap];
  context.beginPath();
  context.rect(x.origin + left * x.size - gap, y.origin + top * y.size - gap, width, height);
  strokeTwice(context, "#fff");
}

/** With a dark edge, so that it shows on any grey. */
function strokeTwice(context, colour) {
  for (const [style, width] of [
    ["#000a", 3],
    [colour, 1.3],
  ]) {
    Object.assign(context, { strokeStyle: style, lineWidth: width * devicePixelRatio });
    context.stroke();
  }
}
