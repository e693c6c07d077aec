// The ways to move a viewer: toolbar, keys and pointer.

const ZOOM_STEP = 1.6;

function connectToolbar(viewer) {
  document.querySelector(".toolbar").addEventListener("input", () => viewer.filter());
  byId("zoom-in").addEventListener("click", () => viewer.zoom(ZOOM_STEP));
  byId("zoom-out").addEventListener("click", () => viewer.zoom(1 / ZOOM_STEP));
  byId("zoom-busy").addEventListener("click", () => viewer.show(...viewer.run.busyPart()));
  byId("zoom-all").addEventListener("click", () => viewer.show(-viewer.scale.end, 2 * viewer.scale.end));
  byId("filter").addEventListener("keydown", ({ key }) => {
    if (key === "Enter") viewer.canvas.focus();
  });
}

function connectKeys(viewer) {
  const moveBy = (rows) => viewer.moveCursor(viewer.cursor.row + rows);
  const sideways = (direction, { shiftKey }) => (shiftKey ? viewer.pan((direction * viewer.scale.length) / 5) : viewer.stepCursor(direction));
  const actions = {
    arrowup: () => moveBy(-1),
    arrowdown: () => moveBy(1),
    pageup: () => moveBy(-viewer.lanesPerPage),
    pagedown: () => moveBy(viewer.lanesPerPage),
    home: () => moveBy(-Infinity),
    end: () => moveBy(Infinity),
    arrowleft: (event) => sideways(-1, event),
    arrowright: (event) => sideways(1, event),
    "+": () => byId("zoom-in").click(),
    "=": () => byId("zoom-in").click(),
    "-": () => byId("zoom-out").click(),
    0: () => byId("zoom-busy").click(),
    a: () => byId("zoom-all").click(),
    "/": () => byId("filter").focus(),
    escape: hideTooltip,
  };
  viewer.canvas.addEventListener("keydown", (event) => {
    const action = actions[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action(event);
  });
}

function connectPointer(viewer) {
  const { canvas, scroller } = viewer;
  let press = null; // Where the pointer last was while pressed, and whether it has been dragged.

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    press = { x: event.clientX, y: event.clientY, dragged: false };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    hideTooltip();
    if (!press) {
      const point = viewer.pointAt(event.offsetX, event.offsetY);
      if (point) showTooltip(describe(viewer.rows[point.row], point.time), event);
      return;
    }
    const [dx, dy] = [event.clientX - press.x, event.clientY - press.y];
    if (!press.dragged && Math.hypot(dx, dy) < 4) return;
    press = { x: event.clientX, y: event.clientY, dragged: true };
    scroller.scrollTop -= dy;
    viewer.pan(-dx * viewer.scale.msPerPixel);
  });
  canvas.addEventListener("pointerup", (event) => {
    const point = press && !press.dragged && viewer.pointAt(event.offsetX, event.offsetY);
    if (point) viewer.moveCursor(point.row, point.time);
  });
  canvas.addEventListener("lostpointercapture", () => (press = null));
  canvas.addEventListener("pointerleave", hideTooltip);

  // Over the names, the wheel scrolls as anywhere else.
  canvas.addEventListener("wheel", (event) => {
    const { scale } = viewer;
    hideTooltip();
    if (event.offsetX < scale.left) return;
    event.preventDefault();
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 40;
    const [dx, dy] = [event.deltaX * pixels, event.deltaY * pixels];
    if (event.shiftKey || Math.abs(dx) > Math.abs(dy)) viewer.pan((dx || dy) * scale.msPerPixel);
    else viewer.zoom(Math.exp(-dy / (event.ctrlKey ? 100 : 300)), scale.time(event.offsetX));
  }, { passive: false });
}

function connectSurroundings(viewer) {
  viewer.scroller.addEventListener("scroll", () => viewer.repaint());
  new ResizeObserver(() => viewer.repaint()).observe(viewer.scroller);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
    if (viewer.run) showLegend(viewer.run);
    viewer.repaint();
  });
}
