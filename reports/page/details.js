// The text around the canvas. Users' text only ever becomes text nodes.

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const MOST_DESCRIBED = 5;
const TRACE_CONTEXT = 40;

/** Returns paragraphs that say what a row holds at a time. */
function describe(row, time) {
  const found = row.spans ? spansAt(row, time).map(spanText) : row.marks.slice(firstFrom(row.marks, time), firstFrom(row.marks, time + 1)).map((m) => m.text);
  const texts = found.slice(0, MOST_DESCRIBED);
  if (found.length > texts.length) texts.push(`and ${found.length - texts.length} more`);
  const name = row.kind ? `${row.kind} ${row.name} (${row.within})` : row.name;
  return [
    element("p", {}, element("strong", {}, name), element("span", { className: "muted" }, ` at ${clock(time)}`)),
    ...(texts.length > 0 ? texts : ["nothing at this time"]).map((text) => element("p", {}, text)),
  ];
}

/** Returns the spans that hold at a time or, if there are none, those that have just ended. */
function spansAt({ spans }, time) {
  const holding = spans.filter((s) => s.from <= time && time < s.to);
  return holding.length > 0 ? holding : spans.filter((s) => s.to === time);
}

function spanText({ state, from, to, detail }) {
  return `${state}, from ${clock(from)} for ${lasting(to - from)}${detail ? `. ${detail[0].toUpperCase()}${detail.slice(1)}` : ""}`;
}

/** Shows the trace around a time, and marks the lines of the cursor's. */
function showTrace(lines, time, cursorTime) {
  const [list, next] = [byId("trace"), firstFrom(lines, time)];
  const first = Math.max(next - TRACE_CONTEXT, 0);
  list.replaceChildren(...lines.slice(first, next + TRACE_CONTEXT).map(({ at, actor, text, role }) =>
    element("li", { className: role ?? "", ariaCurrent: at === cursorTime ? "time" : null }, `${clock(at)}  ${actor.padEnd(11)} ${text}`)));
  list.scrollTop = (next - first - 3) * (list.firstChild?.offsetHeight ?? 0);
}

function showTooltip(paragraphs, { clientX, clientY }) {
  const tooltip = byId("tooltip");
  tooltip.replaceChildren(...paragraphs);
  tooltip.hidden = false;
  tooltip.style.left = `${clamp(clientX + 14, 0, innerWidth - tooltip.offsetWidth - 20)}px`;
  tooltip.style.top = `${clientY + 18 + tooltip.offsetHeight < innerHeight ? clientY + 18 : clientY - tooltip.offsetHeight - 10}px`;
}

function hideTooltip() { byId("tooltip").hidden = true; }

/** Lists the looks that a run has, each with the states that it stands for. */
function showLegend(run) {
  const states = run.statesByTone();
  const entries = Object.keys(PATTERNS).filter((tone) => tone in states).map((tone) => [tone, [...states[tone]].join(" · ")]);
  if (run.faults.length > 0) entries.push(["faulty", "fault"]);
  if (run.outages.length > 0) entries.push(["outage", "requests fail"]);
  byId("legend").replaceChildren(...entries.map(([tone, text]) => {
    const swatch = element("canvas", { ariaHidden: "true" });
    new Painter(swatch, 28, 18).bar(tone, 0, 28, -1);
    return element("li", {}, swatch, text);
  }));
}
