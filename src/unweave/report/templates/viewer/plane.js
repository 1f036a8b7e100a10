// The part of the page that shows one plane: its slider, and a frame for each panel.

const LOWEST_FRAME = 128; // CSS pixels, so that a thin slice has room to be enlarged

class PlaneView {
  sections = [];

  constructor(element, geometry) {
    Object.assign(this, geometry, { element });
    this.frames = [...element.querySelectorAll(".frame")];
    this.slices = slicesAcross(this.axis);
    this.slider = element.querySelector(".slider");
    if (this.slider) this.slider.max = this.slices.length - 1;
  }

  /** The frames keep this shape until the next call, so a printout scales them evenly. */
  measure() {
    const { style, clientWidth } = this.element;
    const fitting = Math.max(
      Math.floor(clientWidth / parseFloat(style.getPropertyValue("--least"))),
      1,
    );
    const rows = Math.ceil(this.frames.length / fitting);
    style.setProperty("--columns", Math.ceil(this.frames.length / rows)); // so that rows are even
    const { width } = this.frames[0].getBoundingClientRect();
    style.setProperty("--shape", clamp(this.aspect, 0.6, width / LOWEST_FRAME));
    this.width = width;
    this.height = this.frames[0].getBoundingClientRect().height;
  }

  /** The index of the slice that is nearest to a voxel. */
  nearest(voxel) {
    const distances = this.slices.map((slice) => Math.abs(slice - voxel));
    return distances.indexOf(Math.min(...distances));
  }

  /** Whether the slice was loaded before another was asked for. */
  async load(index) {
    index = clamp(index, 0, this.slices.length - 1);
    const slice = (this.slice = this.slices[index]);
    this.element.ariaBusy = "true";
    if (this.slider) {
      this.slider.value = index;
      this.slider.ariaValueText = `${"zyx"[this.axis]} = ${slice}`;
      this.element.querySelector("output").value = this.slider.ariaValueText;
    }
    const sections = await loadSections(this, slice);
    if (slice !== this.slice) return false;
    this.sections = sections;
    this.element.ariaBusy = "false";
    this.element.querySelector(".extent").textContent = this.extentText();
    return true;
  }

  extentText() {
    const [{ reduced, cellHeight, cellWidth }, ...crops] = this.sections;
    const [shown, all] = [this.slices.length, scene.shape[this.axis]];
    return [
      `${"zyx"[this.down]} runs down, ${"zyx"[this.right]} to the right`,
      this.slider && (shown < all ? `${shown} of ${all} slices` : "every slice"),
      reduced ? `means of ${cellHeight} × ${cellWidth} voxels` : "full resolution",
      crops.length && "full resolution in the boxes",
    ]
      .filter(Boolean)
      .join("; ");
  }

  /** Frames that are out of sight are passed over, unless `all` are asked for. */
  draw(settings, all) {
    if (!this.sections.length) return;
    this.frames.forEach((frame, index) => {
      const { top, bottom } = frame.getBoundingClientRect();
      if (all || (bottom > 0 && top < innerHeight)) {
        drawPanel(frame.querySelector("canvas"), this, scene.panels[index], settings);
      }
    });
    this.element.classList.toggle("zoomed", isZoomed(this));
    this.drawScales();
  }

  drawScales() {
    const longest = this.width / scaleOf(this) / 3;
    const power = 10 ** Math.floor(Math.log10(longest));
    const length = power * ([5, 2].find((n) => n * power <= longest) ?? 1);
    const bar = this.element.querySelector(".bar");
    bar.style.width = `${(100 * length) / longest / 3}%`;
    bar.textContent = `${plain(length, 1)} ${scene.unit}`;
    for (const key of this.element.querySelectorAll(".arrow")) {
      const panel = scene.panels[key.dataset.panel];
      key.firstElementChild.style.width = `${(100 * ARROW) / this.width}%`;
      key.lastElementChild.textContent = `${arrowReach(panel)} ${scene.layers[panel.arrows[0]].unit}`;
    }
  }

  /** Mark the same voxel in every frame, or with null none. */
  mark(voxel) {
    this.element.classList.toggle("marked", Boolean(voxel));
    for (const [name, { axis, size, origin }] of voxel ? Object.entries(placement(this)) : []) {
      this.element.style.setProperty(`--${name}`, `${origin + (voxel[axis] + 0.5) * size}px`);
      this.element.style.setProperty(`--side-${name}`, `${Math.max(size, 9)}px`);
    }
  }
}
