// The mouse, fingers and the keyboard on a frame, as calls to a `viewer`.

const DRAG = 5; // CSS pixels: a shorter move is a click
let lastScroll = -Infinity;
addEventListener("scroll", (event) => (lastScroll = event.timeStamp));

function pointIn(frame, { clientX, clientY }) {
  const { left, top } = frame.getBoundingClientRect();
  return { x: clientX - left, y: clientY - top };
}

/** Drag to pan, pinch or double-click to zoom, hover or tap to read, and click to go there. */
function listenToPointers(frame, plane, viewer) {
  const held = new Map();
  let travelled = 0;
  const grip = () => {
    const [a, b = a] = held.values();
    return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, width: Math.hypot(a.x - b.x, a.y - b.y) };
  };
  frame.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    frame.setPointerCapture(event.pointerId);
    held.set(event.pointerId, pointIn(frame, event));
    travelled = held.size > 1 ? DRAG : 0;
  });
  frame.addEventListener("pointermove", (event) => {
    if (!held.has(event.pointerId))
      return viewer.point(plane, placeAt(plane, pointIn(frame, event)));
    const from = grip();
    held.set(event.pointerId, pointIn(frame, event));
    const to = grip();
    travelled += Math.hypot(to.x - from.x, to.y - from.y);
    viewer.move(plane, from.width && to.width ? to.width / from.width : 1, from, to);
  });
  frame.addEventListener("pointerup", (event) => {
    if (held.delete(event.pointerId) && travelled < DRAG) {
      viewer.choose(plane, placeAt(plane, pointIn(frame, event)));
    }
  });
  frame.addEventListener("pointercancel", (event) => held.delete(event.pointerId));
  frame.addEventListener("pointerleave", ({ pointerType }) => {
    if (pointerType !== "touch") viewer.point(plane, null);
  });
  frame.addEventListener("dblclick", (event) => viewer.move(plane, 3, pointIn(frame, event)));
  const keepPinch = (event) =>
    event.touches.length > 1 && event.cancelable && event.preventDefault();
  frame.addEventListener("touchmove", keepPinch, { passive: false });
}

/** The wheel is left to the page while that scrolls, and where there is nothing to zoom out of. */
function listenToWheel(frame, plane, viewer) {
  const turned = (event) => {
    const scrolls = event.timeStamp - lastScroll < 250 || (event.deltaY > 0 && !isZoomed(plane));
    if (!event.deltaY || (scrolls && !event.ctrlKey)) return;
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 35 : event.ctrlKey ? 4 : 1);
    const point = pointIn(frame, event);
    viewer.move(plane, 2 ** (-clamp(pixels, -240, 240) / 240), point);
    viewer.point(plane, placeAt(plane, point));
  };
  frame.addEventListener("wheel", turned, { passive: false });
}

/** The arrows move a cursor by a tenth of the view, or with Shift by a voxel. The view follows. */
function listenToKeys(frame, plane, viewer) {
  const step = (axis, pixels, sign, event) => {
    const tenth = Math.min(pixels / scaleOf(plane) / scene.spacing[axis], scene.shape[axis]) / 10;
    const place = viewer.focusOf(plane);
    const voxels = event.shiftKey ? 1 : Math.max(Math.round(tenth), 1);
    place[axis] = clamp(place[axis] + sign * voxels, 0.5, scene.shape[axis] - 0.5);
    viewer.centre(plane, place);
  };
  const zoom = (factor) => {
    const place = viewer.focusOf(plane);
    viewer.zoom(plane, factor);
    viewer.centre(plane, place);
  };
  const actions = {
    ArrowLeft: (event) => step(plane.right, plane.width, -1, event),
    ArrowRight: (event) => step(plane.right, plane.width, 1, event),
    ArrowUp: (event) => step(plane.down, plane.height, -1, event),
    ArrowDown: (event) => step(plane.down, plane.height, 1, event),
    "+": () => zoom(2),
    "=": () => zoom(2),
    "-": () => zoom(1 / 2),
    0: () => viewer.fit(),
    Escape: () => viewer.point(plane, null),
  };
  if (scene.ndim === 3) {
    actions.PageUp = () => viewer.showSlice(plane, plane.slider.valueAsNumber + 1);
    actions.PageDown = () => viewer.showSlice(plane, plane.slider.valueAsNumber - 1);
  }
  frame.addEventListener("keydown", (event) => {
    if (!actions[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[event.key](event);
  });
}
