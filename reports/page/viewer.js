// What is in view of one run, and where the cursor is. Each change ends in a repaint.

class Viewer {
  canvas = byId("plot");
  scroller = byId("scroller");
  run = null;
  #frame = 0;

  open(run) {
    Object.assign(this, { run, scale: new Scale(run.end), cursor: { row: 0, time: null }, rows: [] });
    showLegend(run);
    this.filter();
    this.scroller.scrollTop = 0;
    this.show(...run.busyPart());
  }

  /** Applies the toolbar's filter. The cursor stays on its row, if that is left. */
  filter() {
    const kinds = new Set([...document.querySelectorAll(".toolbar :checked")].map((box) => box.value));
    const { pinned, lanes, lines } = this.run.select(byId("filter").value, kinds);
    const chosen = this.rows[this.cursor.row];
    Object.assign(this, { pinned, lines, rows: [...pinned, ...lanes] });
    if (this.cursor.row >= pinned.length) this.cursor.row = Math.max(this.rows.indexOf(chosen), 0);
    byId("sheet").style.height = `${this.lanesTop + Math.max(lanes.length, 1) * ROW_HEIGHT + 2}px`;
    this.#describeCursor();
  }

  get lanesTop() { return AXIS_HEIGHT + this.pinned.length * ROW_HEIGHT + 2; }
  get lanesPerPage() { return Math.floor((this.scroller.clientHeight - this.lanesTop) / ROW_HEIGHT); }

  rowTop(index) {
    const lane = index - this.pinned.length;
    return lane < 0 ? AXIS_HEIGHT + index * ROW_HEIGHT : this.lanesTop + lane * ROW_HEIGHT - Math.round(this.scroller.scrollTop);
  }

  /** Returns the index of the row at a height on the canvas, which may be beyond the first or the last. */
  rowAt(y) {
    if (y < this.lanesTop) return Math.min(Math.floor((y - AXIS_HEIGHT) / ROW_HEIGHT), this.pinned.length - 1);
    return this.pinned.length + Math.floor((y - this.lanesTop + this.scroller.scrollTop) / ROW_HEIGHT);
  }

  *lanesInView() {
    const last = Math.min(this.rowAt(this.scroller.clientHeight), this.rows.length - 1);
    for (let i = this.rowAt(this.lanesTop); i <= last; i++) yield i;
  }

  /** Returns the row and the time at a point, or null. A change that is close attracts the time. */
  pointAt(x, y) {
    const { scale } = this;
    const row = this.rowAt(y);
    if (!this.rows[row]) return null;
    if (x < scale.left) return { row, time: this.cursorTime };
    const [time, change] = [scale.time(x), nearestChange(this.rows[row], scale.time(x))];
    const reach = this.rows[row].marks ? 8 : 3;
    return { row, time: Math.abs(change - time) <= reach * scale.msPerPixel ? change : Math.round(clamp(time, 0, this.run.end)) };
  }

  get cursorTime() { return this.cursor.time ?? Math.round(Math.max(this.scale.from, 0)); }

  show(from, to) {
    this.scale.show(from, to);
    this.repaint();
  }

  pan(by) {
    this.scale.pan(by);
    this.repaint();
  }

  /** Zooms around a time: by default the cursor's, if that is in view. */
  zoom(factor, around) {
    const { scale, cursor } = this;
    scale.zoom(factor, around ?? (cursor.time !== null && scale.includes(cursor.time) ? cursor.time : scale.from + scale.length / 2));
    this.repaint();
  }

  /** Moves the cursor, and the view as far as it must follow. */
  moveCursor(row, time = this.cursorTime) {
    const { scale } = this;
    this.cursor = { row: clamp(row, 0, this.rows.length - 1), time };
    if (!scale.includes(time)) scale.pan(time - scale.from - scale.length / 2);
    const top = (this.cursor.row - this.pinned.length) * ROW_HEIGHT;
    if (top >= 0) this.scroller.scrollTop = clamp(this.scroller.scrollTop, top - (this.lanesPerPage - 1) * ROW_HEIGHT, top);
    this.#describeCursor();
  }

  /** Moves the cursor to the next change in its row, or with -1 to the previous one. */
  stepCursor(direction) {
    const [changes, time] = [changesOf(this.rows[this.cursor.row]), this.cursorTime];
    const change = changes[direction > 0 ? firstFrom(changes, time + 1) : firstFrom(changes, time) - 1];
    if (change) this.moveCursor(this.cursor.row, change.at);
  }

  /** Shows an outage or, if it has no end, a failure: with what led to it, and the lane that stopped working nearest to it. */
  showMoment(from, to) {
    const [first, last] = [from, to ?? from];
    const margin = Math.max((last - first) * 1.5, 20_000);
    this.scale.show(Math.max(first - margin, -margin), last + (to === undefined ? margin / 4 : margin));
    const distance = (least, span) => (["starting", "working"].includes(span.tone) ? least : Math.min(least, Math.abs(span.from - from)));
    const distances = this.rows.slice(this.pinned.length).map((lane) => lane.spans.reduce(distance, Infinity));
    const nearest = distances.reduce((best, each, i) => (each < distances[best] ? i : best), 0);
    this.scroller.scrollTop = (nearest - Math.floor(this.lanesPerPage / 3)) * ROW_HEIGHT;
    this.moveCursor(this.pinned.findIndex((row) => row.name === (to === undefined ? "Failures" : "Outages")), from);
  }

  #describeCursor() {
    const { row, time } = this.cursor;
    const hint = element("p", { className: "muted" }, "Click the timeline, or use the arrow keys in it, to see what happened.");
    byId("cursor").replaceChildren(...(time === null ? [hint] : describe(this.rows[row], time)));
    showTrace(this.lines, time ?? this.run.start, time);
    this.repaint();
  }

  repaint() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      if (this.run && this.scroller.clientWidth > 0) this.#paint();
    });
  }

  #paint() {
    const { run, scale, canvas } = this;
    const { clientWidth: width, clientHeight: height } = this.scroller;
    Object.assign(scale, { left: Math.round(Math.min(270, width * 0.35)), right: width });
    canvas.style.height = `${height}px`;
    paintTimeline(new Painter(canvas, width, height), this);

    const [from, to, end] = [scale.from, scale.to, run.end].map((time) => shortClock(clamp(time, 0, run.end), scale.length / 10));
    const count = (n) => n.toLocaleString("en");
    const leftOut = run.leftOut > 0 ? ` · ${count(run.leftOut)} lines of the trace left out` : "";
    byId("extent").textContent = `${from} to ${to} of ${end} · ${count(this.rows.length - this.pinned.length)} of ${count(run.lanes.length)} lanes${leftOut}`;
  }
}
