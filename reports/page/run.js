// A run, as rows. A row has a name, and either spans {from, to, state, tone, detail}
// or marks {at, text} of one shape. scenarios/internal/timeline describes the data.

/** Escapes what would break or reorder a line, as the other reports do. */
function printable(text) {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const OUTAGE_CAUSES = {
  deadTarget: "they go where nothing serves",
  noTarget: "there is no target to send them to",
  blocked: "no rule lets them reach the target",
};

function outageSpan(o, run) {
  return {
    from: run.timeOf(o.startSeconds),
    to: run.timeOf(o.startSeconds + o.durationSeconds),
    state: `peak ${o.percent} lost`,
    tone: "outage",
    detail: printable(`Requests to ${o.group} fail (${o.figures}): ${OUTAGE_CAUSES[o.cause] ?? o.cause}`),
  };
}

class Run {
  constructor({ timeline, outages, failures, startSeconds }) {
    for (const line of timeline.lines) line.text = printable(line.text);
    for (const lane of timeline.lanes) [lane.name, lane.within] = [printable(lane.name), printable(lane.within)];
    for (const span of [...timeline.faults, ...timeline.lanes.flatMap((lane) => lane.spans)]) {
      [span.state, span.detail] = [printable(span.state), printable(span.detail ?? "")];
    }
    Object.assign(this, timeline);
    this.start = this.timeOf(startSeconds);
    this.outages = (outages ?? []).map((o) => outageSpan(o, this));
    this.failures = (failures ?? []).map((f) => ({ at: this.timeOf(f.atSeconds), text: printable(f.message) })).sort((a, b) => a.at - b.at);

    // A pod and what belongs to it are found together.
    this.families = [];
    for (const lane of this.lanes) {
      if (lane.ofPod) this.families.at(-1).push(lane);
      else this.families.push([lane]);
    }
  }

  /** Converts a result's seconds. Those are rounded, where the trace cuts off, so a line just before is what they mean. */
  timeOf(seconds) {
    const time = Math.round(seconds * 1000);
    const line = this.lines[firstFrom(this.lines, time + 1) - 1];
    return line?.at === time - 1 ? line.at : Math.min(time, this.end);
  }

  /** Returns the rows that stay at the top, the lanes and the lines of the trace that a filter lets through. */
  select(filter, kinds) {
    const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
    const matches = (item, text) => words.every((word) => (item.searched ??= text(item).toLowerCase()).includes(word));
    const familyText = (family) => family.flatMap((l) => [l.within, l.name, ...l.spans.flatMap((s) => [s.state, s.detail])]).join(" ");
    const lines = this.lines.filter((line) => line.role === "step" || matches(line, (l) => `${l.actor} ${l.text}`));
    const marked = (name, shape) => ({ name, shape, marks: lines.filter((line) => line.role === shape) });
    const pinned = [
      marked("Steps", "step"),
      this.failures.length > 0 && { name: "Failures", shape: "failure", marks: this.failures },
      { name: "Outages", spans: this.outages },
      this.faults.length > 0 && { name: "Faults", spans: this.faults },
      { name: "Controller", spans: this.controller },
      marked("Writes", "write"),
      marked("Reads", "read"),
      marked("Failed calls", "error"),
    ];
    const lanes = this.families.filter((family) => matches(family, familyText)).flat().filter((lane) => kinds.has(lane.kind));
    return { pinned: pinned.filter(Boolean), lanes, lines };
  }

  /** Returns the part in which something happens. Reads go on for ever, and what is idle may take long to go. */
  busyPart() {
    let last = this.start;
    const note = (time) => { if (time < this.end) last = Math.max(last, time); };
    for (const span of [...this.lanes.flatMap((lane) => lane.spans), ...this.controller, ...this.faults, ...this.outages]) {
      note(span.from);
      if (span.tone !== "idle") note(span.to);
    }
    for (const line of this.lines) if (line.role === "write") note(line.at);
    // A failure that comes after a long wait for nothing is left to its link.
    for (const { at } of this.failures) if (at - last <= Math.max(last - this.start, 120_000)) last = Math.max(last, at);
    const length = Math.max(last - this.start, 1000);
    return [this.start - length * 0.03, this.start + length * 1.06];
  }

  /** Returns the names of the states that occur, by tone. */
  statesByTone() {
    const states = {};
    for (const span of [...this.lanes.flatMap((lane) => lane.spans), ...this.controller]) (states[span.tone] ??= new Set()).add(span.state);
    return states;
  }
}

/** Lists the times at which something happens in a row, in order. */
function changesOf(row) {
  return row.marks ?? row.spans.flatMap((span) => [{ at: span.from }, { at: span.to }]).sort((a, b) => a.at - b.at);
}

/** Returns the change in a row that is nearest to a time, or Infinity. */
function nearestChange(row, time) {
  const changes = changesOf(row);
  const next = firstFrom(changes, time);
  const [before, after] = [changes[next - 1]?.at ?? Infinity, changes[next]?.at ?? Infinity];
  return Math.abs(time - before) < Math.abs(after - time) ? before : after;
}
