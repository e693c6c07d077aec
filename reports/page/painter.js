// Drawing. Only what is in view is drawn, and no more marks than there are pixels for.

const ROW_HEIGHT = 20;
const AXIS_HEIGHT = 24;

/** Each tone has a pattern besides its colour: strokes [x1, y1, x2, y2] on a tile of 8 by 8. */
const PATTERNS = {
  starting: [[1, 2, 3, 2], [5, 6, 7, 6]],
  working: [],
  leaving: [[0, 8, 8, 0]],
  idle: [],
  broken: [[0, 8, 8, 0], [0, 0, 8, 8]],
  faulty: [[2, 0, 2, 8], [6, 0, 6, 8]],
};

/** Each kind of mark has a colour and strokes around its centre, and needs some pixels to itself. */
const SHAPES = {
  step: { colour: "text", width: 1.5, room: 2, strokes: [[0, -7, 0, 7]] },
  read: { colour: "idle-ink", width: 1, room: 2, strokes: [[0, -4, 0, 4]] },
  write: { colour: "accent", width: 5, room: 2, strokes: [[-1.8, -1.8, 1.8, 1.8]] },
  error: { colour: "broken-ink", width: 1.5, room: 3, strokes: [[-3, -3, 3, 3], [-3, 3, 3, -3]] },
  failure: { colour: "outage", width: 3, room: 1, strokes: [[-5, -5, 0, 4], [5, -5, 0, 4]] },
};

/** Steps that change nothing yield their place to the name of one that does. */
const PASSIVE_STEP = /^(settle|wait|expect|mark|request)/;

function strokeAll(context, strokes, x = 0, y = 0) {
  context.beginPath();
  for (const [x1, y1, x2, y2] of strokes) {
    context.moveTo(x + x1, y + y1);
    context.lineTo(x + x2, y + y2);
  }
  context.stroke();
}

/** Paints one frame on a canvas, in the page's present colours. */
class Painter {
  #patterns = {};

  constructor(canvas, width, height) {
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    Object.assign(this, { width, height, context: canvas.getContext("2d"), theme: getComputedStyle(document.documentElement) });
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.textBaseline = "middle";
    this.context.font = `11.5px ${this.#token("sans")}`;
  }

  #token(name) { return this.theme.getPropertyValue(`--${name}`); }

  #pattern(tone) {
    const tile = new OffscreenCanvas(8, 8).getContext("2d");
    Object.assign(tile, { strokeStyle: this.#token(`${tone}-ink`), globalAlpha: 0.4, lineWidth: 1.2 });
    strokeAll(tile, PATTERNS[tone]);
    return this.context.createPattern(tile.canvas, "repeat");
  }

  fill(colour, x, y, width, height) {
    this.context.fillStyle = this.#token(colour);
    this.context.fillRect(x, y, width, height);
  }

  /** Runs draw, and keeps only what it paints within a rectangle. */
  within(x, y, width, height, draw) {
    this.context.save();
    this.context.beginPath();
    this.context.rect(x, y, width, height);
    this.context.clip();
    draw();
    this.context.restore();
  }

  textWidth(text) { return this.context.measureText(text).width; }

  /** Writes as much of a text as fits, and returns the width that it took. */
  text(text, colour, x, y, room = Infinity) {
    if (room < 24) return 0;
    text = text.slice(0, 300);
    for (let keep = text.length; keep > 1 && this.textWidth(text) > room; ) {
      keep = Math.min(keep - 1, Math.floor((keep * room) / this.textWidth(text)));
      text = `${text.slice(0, keep)}…`;
    }
    this.context.fillStyle = colour === "white" ? colour : this.#token(colour);
    this.context.fillText(text, x, y + 0.5);
    return this.textWidth(text);
  }

  /** Paints a span of a row whose top is y, with its label if all of that fits. */
  bar(tone, left, right, y, label = "") {
    const { context } = this;
    const [x, width, middle] = [Math.round(left), Math.max(Math.round(right) - Math.round(left), 2), y + ROW_HEIGHT / 2];
    const height = tone === "idle" ? 4 : ROW_HEIGHT - 4;
    const box = [x, middle - height / 2, width, height];
    this.fill(tone, ...box);
    if (tone in PATTERNS) {
      context.fillStyle = this.#patterns[tone] ??= this.#pattern(tone);
      context.fillRect(...box);
      Object.assign(context, { strokeStyle: this.#token(`${tone}-ink`), globalAlpha: 0.55, lineWidth: 1 });
      context.strokeRect(x + 0.5, box[1] + 0.5, width - 1, height - 1);
      context.globalAlpha = 1;
    }
    if (width < 30) return;
    const fitting = [label, label.split(",")[0]].find((text) => text && this.textWidth(text) + 12 <= width);
    if (!fitting) return;
    this.fill(tone === "idle" ? "card" : tone, x + 4, middle - 6, this.textWidth(fitting) + 4, 12);
    this.text(fitting, { idle: "muted", outage: "white" }[tone] ?? "text", x + 6, middle);
  }

  mark(shape, x, y) {
    const { colour, width, strokes } = SHAPES[shape];
    Object.assign(this.context, { strokeStyle: this.#token(colour), lineWidth: width });
    strokeAll(this.context, strokes, Math.round(x) + 0.5, y + ROW_HEIGHT / 2);
  }
}

/** Paints a viewer's rows, its axis and its cursor. */
function paintTimeline(painter, viewer) {
  const { scale, rows, cursor, lanesTop } = viewer;
  const { width, height } = painter;
  const inPlot = (top, draw) => painter.within(scale.left, top, width - scale.left, height, draw);
  const upright = (colour, time, thickness) => painter.fill(colour, Math.round(scale.x(time)), AXIS_HEIGHT, thickness, height);
  const paintRows = (top, indexes) => painter.within(0, top, width, height, () => {
    for (const i of indexes) {
      const [row, y] = [rows[i], viewer.rowTop(i)];
      if (row.kind && !row.ofPod) painter.fill("grid", 0, y, width, 1);
      if (i === cursor.row && cursor.time !== null) painter.fill("chosen", 0, y, width, ROW_HEIGHT);
      paintName(painter, row, y, scale.left);
      inPlot(top, () => (row.spans ? paintSpans : paintMarks)(painter, scale, row, y));
    }
  });

  painter.fill("card", 0, 0, width, height);
  painter.fill("inset", 0, 0, width, AXIS_HEIGHT);
  inPlot(0, () => {
    for (const { at, label } of scale.ticks()) {
      upright("grid", at, 1);
      painter.fill("idle-ink", Math.round(scale.x(at)), AXIS_HEIGHT - 8, 1, 8);
      painter.text(label, "muted", scale.x(at) + 4, AXIS_HEIGHT / 2);
    }
    paintOutageBands(painter, scale, viewer.run.outages);
  });
  paintRows(AXIS_HEIGHT, viewer.pinned.keys());
  paintRows(lanesTop, viewer.lanesInView());
  if (rows.length === viewer.pinned.length) painter.text("No lane to show", "muted", 10, lanesTop + ROW_HEIGHT / 2);
  painter.fill("rule", 0, lanesTop - 1, width, 2);
  painter.fill("rule", scale.left - 1, 0, 1, height);
  inPlot(0, () => {
    for (const failure of viewer.run.failures) upright("outage", failure.at, 1);
    if (cursor.time !== null) upright("accent", cursor.time, 1);
  });
}

function paintName(painter, row, y, right) {
  const middle = y + ROW_HEIGHT / 2;
  let x = 10;
  if (row.ofPod) x += painter.text("└", "idle-ink", x + 2, middle) + 6;
  x += painter.text(row.name, "text", x, middle, right - x - 6) + 6;
  if (row.within) painter.text(row.within, "muted", x, middle, right - x - 6);
}

function paintSpans(painter, scale, { spans }, y) {
  for (let i = 0; i < spans.length; i++) {
    const { from, tone, state } = spans[i];
    // Spans that differ only in their details are one bar.
    while (spans[i + 1]?.state === state && spans[i + 1].from === spans[i].to) i++;
    const { to } = spans[i];
    if (to >= scale.from && from <= scale.to) {
      painter.bar(tone, Math.max(scale.x(from), scale.left - 1), Math.min(scale.x(to), painter.width + 1), y, state);
    }
  }
}

function paintMarks(painter, scale, { shape, marks }, y) {
  const shown = [];
  for (let i = firstFrom(marks, scale.from); i < marks.length && marks[i].at <= scale.to; ) {
    const next = firstFrom(marks, marks[i].at + SHAPES[shape].room * scale.msPerPixel);
    const x = scale.x(marks[i].at);
    painter.mark(shape, x, y);
    shown.push({ x, first: i, next });
    i = next;
  }
  if (shape !== "step") return;
  shown.forEach(({ x, first, next }, i) => {
    const steps = marks.slice(first, next);
    const step = steps.findLast((s) => !PASSIVE_STEP.test(s.text)) ?? steps.at(-1);
    const room = (shown[i + 1]?.x ?? painter.width) - x - 10;
    painter.text(step.text, PASSIVE_STEP.test(step.text) ? "muted" : "text", x + 5, y + ROW_HEIGHT / 2, room);
  });
}

/** Tints the background while any outage lasts. Outages are in order of start, and may overlap. */
function paintOutageBands(painter, scale, outages) {
  let painted = scale.left;
  for (const { from, to } of outages) {
    const left = Math.max(Math.round(scale.x(from)), painted);
    const right = Math.min(Math.round(scale.x(to)), painter.width);
    if (right > left) {
      painter.fill("outage-band", left, AXIS_HEIGHT, right - left, painter.height);
      painted = right;
    }
  }
}
