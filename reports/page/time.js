// Times are milliseconds since the run began.

const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

/** Formats a time as the trace does: 00:01:07.378. */
function clock(time) {
  const ms = Math.round(time);
  const pad = (n, width) => String(Math.floor(n)).padStart(width, "0");
  return `${pad(ms / 3_600_000, 2)}:${pad((ms / 60_000) % 60, 2)}:${pad((ms / 1000) % 60, 2)}.${pad(ms % 1000, 3)}`;
}

/** Formats a time as briefly as a precision allows: 1:07. */
function shortClock(time, precision) {
  const text = clock(time).replace(/^00:0?|^0/, "");
  return precision < 1000 ? text : text.slice(0, -4);
}

function lasting(ms) {
  if (ms < 1000) return `${ms} ms`;
  return ms < 120_000 ? `${(ms / 1000).toFixed(1)} s` : `${(ms / 60_000).toFixed(1)} min`;
}

/** Returns the index of the first item at or after a time, in a list that is sorted by `at`. */
function firstFrom(items, time) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (items[middle].at < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

const TICK_STEPS = [1, 2, 5, 10, 20, 50, 100, 200, 500, ...[1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600].map((s) => s * 1000)];

/** The part of a run that is in view, and where on the canvas it lies. */
class Scale {
  static SHORTEST = 20;
  from = 0;
  to = 1;
  left = 0;
  right = 1;

  constructor(end) {
    this.end = Math.max(end, 1000);
  }

  get length() { return this.to - this.from; }
  get msPerPixel() { return this.length / (this.right - this.left); }
  x(time) { return this.left + (time - this.from) / this.msPerPixel; }
  time(x) { return this.from + (x - this.left) * this.msPerPixel; }

  /** Shows a span, as far as it lies within the run. A little is left at each end, for what is marked there. */
  show(from, to) {
    const length = clamp(to - from, Scale.SHORTEST, this.end * 1.02);
    const margin = length / 102;
    this.from = clamp(from, -margin, this.end + margin - length);
    this.to = this.from + length;
  }

  pan(by) { this.show(this.from + by, this.to + by); }

  /** Magnifies by a factor, and keeps a time where it is. */
  zoom(factor, around) {
    factor = Math.min(factor, this.length / Scale.SHORTEST);
    this.show(around - (around - this.from) / factor, around + (this.to - around) / factor);
  }

  includes(time) { return this.from <= time && time <= this.to; }

  /** Returns round times that lie about 100 pixels apart. */
  ticks() {
    const least = 80 * this.msPerPixel;
    const step = TICK_STEPS.find((s) => s >= least) ?? Math.ceil(least / 3_600_000) * 3_600_000;
    const ticks = [];
    for (let at = Math.ceil(Math.max(this.from, 0) / step) * step; at <= this.to; at += step) ticks.push({ at, label: shortClock(at, step) });
    return ticks;
  }
}
