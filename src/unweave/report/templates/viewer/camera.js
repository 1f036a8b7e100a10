// The one scale and centre that all pictures share. Places are in voxels along z, y and x.

const LARGEST_VOXEL = 160; // CSS pixels, along its shortest side

const camera = {
  /** CSS pixels to a unit of length. No plane is drawn smaller than fits its frames. */
  scale: 0,
  centre: scene.shape.map((n) => n / 2),
};

function fitScale({ down, right, width, height }) {
  const length = (axis) => scene.shape[axis] * scene.spacing[axis];
  return Math.min(width / length(right), height / length(down));
}

function scaleOf(plane) {
  return Math.max(camera.scale, fitScale(plane));
}

function isZoomed(plane) {
  return camera.scale > fitScale(plane) * 1.001;
}

/** Along `x` and `y` of a frame: the `size` of a voxel, and the `origin` at which voxel 0 starts. */
function placement(plane, density = 1) {
  const along = (axis, pixels) => {
    const [size, voxels] = [scaleOf(plane) * scene.spacing[axis], scene.shape[axis]];
    const half = Math.min(pixels / size, voxels) / 2;
    const centre = clamp(camera.centre[axis], half, voxels - half);
    const origin = pixels / 2 - centre * size;
    return { axis, voxels, centre, size: size * density, origin: origin * density };
  };
  return { x: along(plane.right, plane.width), y: along(plane.down, plane.height) };
}

/** The place at a point of a frame. */
function placeAt(plane, point) {
  const place = [];
  place[plane.axis] = plane.slice + 0.5;
  for (const [name, { axis, size, origin }] of Object.entries(placement(plane))) {
    place[axis] = (point[name] - origin) / size;
  }
  return place;
}

/** Enlarge by `factor`, and bring what was at the point `from` of a frame to the point `to`. */
function moveCamera(plane, factor, from, to = from) {
  const place = placeAt(plane, from);
  const largest = LARGEST_VOXEL / Math.min(...scene.spacing);
  const scale = Math.min(scaleOf(plane) * factor, largest);
  camera.scale = scale > fitScale(plane) ? scale : 0;
  const size = (axis) => scaleOf(plane) * scene.spacing[axis];
  place[plane.right] += (plane.width / 2 - to.x) / size(plane.right);
  place[plane.down] += (plane.height / 2 - to.y) / size(plane.down);
  camera.centre = place;
}

/** Fill the frames of `plane` with a box. */
function frameBox(plane, { start, size }) {
  const length = (axis) => size[axis] * scene.spacing[axis];
  camera.scale = Math.min(plane.width / length(plane.right), plane.height / length(plane.down));
  camera.centre = start.map((first, axis) => first + size[axis] / 2);
}
