// Keeps the planes, the controls and the readout in step.

class Viewer {
  /** The plane and the voxel that are pointed at. */
  cursor = null;
  /** Whether frames that are out of sight are yet to be drawn. */
  stale = true;

  constructor() {
    this.toolbar = document.getElementById("toolbar");
    const elements = document.querySelectorAll(".plane");
    this.planes = scene.planes.map((geometry, index) => new PlaneView(elements[index], geometry));
    for (const plane of this.planes) {
      for (const frame of plane.frames) {
        for (const listen of [listenToPointers, listenToWheel, listenToKeys])
          listen(frame, plane, this);
      }
      plane.slider?.addEventListener("input", () =>
        this.showSlice(plane, plane.slider.valueAsNumber),
      );
      this.showSlice(plane, plane.nearest(Math.floor(scene.shape[plane.axis] / 2)));
    }
    this.listenToControls();
    this.measure();
    addEventListener("resize", () => matchMedia("print").matches || this.measure());
    addEventListener("scroll", () => this.stale && this.redraw());
    addEventListener("beforeprint", () => this.draw(true));
  }

  listenToControls() {
    this.toolbar.addEventListener("input", ({ target }) => {
      if (target.id === "outlines") this.toolbar.elements.opacity.value = target.checked ? 1 : 0.5;
      this.redraw();
    });
    for (const [id, factor] of [
      ["zoom-in", 2],
      ["zoom-out", 1 / 2],
    ]) {
      document
        .getElementById(id)
        .addEventListener("click", () => this.zoom(this.inSight(), factor));
    }
    document.getElementById("fit").addEventListener("click", () => this.fit());
    document.querySelectorAll(".crop").forEach((button, index) => {
      button.addEventListener("click", () => this.showCrop(scene.crops[index]));
    });
    addEventListener(
      "pointerdown",
      ({ target }) => target.closest(".frame") || this.point(null, null),
    );
  }

  get settings() {
    const { view, opacity, outlines } = this.toolbar.elements;
    return { view: view?.value, opacity: opacity?.valueAsNumber, outlines: outlines?.checked };
  }

  /** The plane that the reader has scrolled to. */
  inSight() {
    const below = ({ element }) => element.getBoundingClientRect().bottom > innerHeight / 3;
    return this.planes.find(below) ?? this.planes.at(-1);
  }

  measure() {
    document.body.style.setProperty("--toolbar", `${this.toolbar.offsetHeight}px`);
    for (const plane of this.planes) plane.measure();
    this.redraw();
  }

  async showSlice(plane, index) {
    if (await plane.load(index)) this.redraw();
  }

  showCrop(crop) {
    const plane = this.planes[crop.plane];
    frameBox(plane, crop);
    this.goTo(camera.centre.map(Math.floor));
    plane.frames[0].scrollIntoView({ block: "nearest" });
  }

  /** Bring each plane to the slice that is nearest to a voxel. */
  goTo(voxel) {
    for (const plane of this.planes) {
      const index = plane.nearest(voxel[plane.axis]);
      if (plane.slices[index] !== plane.slice) this.showSlice(plane, index);
    }
    this.redraw();
  }

  choose(plane, place) {
    this.point(plane, place);
    if (this.cursor) this.goTo(this.cursor.voxel);
  }

  move(plane, factor, from, to) {
    moveCamera(plane, factor, from, to);
    this.redraw();
  }

  zoom(plane, factor) {
    this.move(plane, factor, { x: plane.width / 2, y: plane.height / 2 });
  }

  fit() {
    Object.assign(camera, { scale: 0, centre: scene.shape.map((n) => n / 2) });
    this.redraw();
  }

  centre(plane, place) {
    camera.centre = place;
    this.point(plane, place);
    this.redraw();
  }

  /** The middle of the voxel that is pointed at in `plane`, or else of its frames. */
  focusOf(plane) {
    const middle = placeAt(plane, { x: plane.width / 2, y: plane.height / 2 });
    const voxel = this.cursor?.plane === plane ? this.cursor.voxel : middle;
    return voxel.map((index) => Math.floor(index) + 0.5);
  }

  point(plane, place) {
    const inside = place?.every((at, axis) => at >= 0 && at < scene.shape[axis]);
    this.cursor = inside ? { plane, voxel: place.map(Math.floor) } : null;
    this.read();
  }

  read() {
    const { plane, voxel } = this.cursor ?? {};
    if (plane?.element.ariaBusy === "true") return;
    if (plane) voxel[plane.axis] = plane.slice;
    for (const each of this.planes) each.mark(each === plane ? voxel : null);
    const phrases = plane ? describe(plane, voxel, this.settings.view) : [];
    const spans = phrases.map((textContent) => {
      return Object.assign(document.createElement("span"), { textContent });
    });
    document.getElementById("readout").replaceChildren(...spans);
  }

  /** What is in sight is drawn for the next frame, and the rest once the reader pauses. */
  redraw() {
    cancelAnimationFrame(this.soon);
    clearTimeout(this.later);
    this.soon = requestAnimationFrame(() => {
      this.draw(false);
      this.later = setTimeout(() => this.draw(true), 150);
    });
  }

  draw(all) {
    const { settings } = this;
    this.stale = !all;
    for (const plane of this.planes) plane.draw(settings, all);
    for (const key of document.querySelectorAll(".key")) {
      const panel = scene.panels[key.dataset.panel];
      key.hidden = scene.layers[panel.views[key.dataset.view]] !== layerOf(panel, settings.view);
    }
    this.read();
  }
}

new Viewer();
