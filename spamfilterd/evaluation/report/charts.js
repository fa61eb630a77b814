// The histogram and the timeline, drawn in pixels so that their labels keep their size on any screen.
"use strict";

const MARGIN = 10; // half the slider's thumb
const number = (value) => value.toLocaleString("en-US", { maximumFractionDigits: 2 });
const signed = (value, digits) => (value > 0 ? "+" : value < 0 ? "−" : "") + Math.abs(value).toFixed(digits);

function draw(parent, name, attributes, text) {
  const shape = document.createElementNS(parent.namespaceURI, name);
  for (const [key, value] of Object.entries(attributes)) shape.setAttribute(key, value);
  if (text !== undefined) shape.textContent = text;
  return parent.appendChild(shape);
}

// `tally` holds, for wanted mail and for spam, the number of messages at each tenth of a log-odds from `low` to `high`.
// Those count from the filter's threshold, which is at a score of `origin` tenths; the labels are scores.
function drawHistogram(svg, tally, low, high, cut, origin) {
  svg.replaceChildren();
  const width = Math.max(100, svg.clientWidth), floor = svg.clientHeight - 22, middle = floor / 2;
  const x = (tenth) => MARGIN + ((tenth - low) / (high - low)) * (width - 2 * MARGIN);
  const step = [1, 2, 5, 10, 20].find((size) => x(low + size) - x(low) >= 6) ?? 50;
  const bars = [];
  // Bars start from the cut, so that none lies across it.
  for (let from = cut - step * Math.ceil((cut - low) / step); from < high; from += step) {
    const start = Math.max(from, low), end = Math.min(from + step, high);
    for (const spam of [0, 1]) {
      const count = tally[spam].subarray(start - low, end - low).reduce((sum, each) => sum + each, 0);
      if (count) bars.push({ start, end, spam, count });
    }
  }
  const tallest = Math.log1p(Math.max(1, ...bars.map((bar) => bar.count)));
  draw(svg, "rect", { class: "junked", x: x(cut), y: 0, width: x(high) - x(cut), height: floor });
  const spacing = [10, 20, 50, 100].find((size) => x(low + size) - x(low) >= 44) ?? 200;
  for (let score = Math.ceil((low + origin) / spacing) * spacing; score <= high + origin; score += spacing) {
    const tick = x(score - origin), anchor = tick < 2 * MARGIN ? "start" : tick > width - 2 * MARGIN ? "end" : "middle";
    draw(svg, "line", { x1: tick, x2: tick, y1: 0, y2: floor });
    draw(svg, "text", { x: tick, y: floor + 16, "text-anchor": anchor }, signed(score / 10, 0));
  }
  for (const { start, end, spam, count } of bars) {
    const height = ((middle - 16) * Math.log1p(count)) / tallest;
    const kind = spam ? "spam" : "ham", wrong = start >= cut !== Boolean(spam);
    const box = { x: x(start) + 0.5, y: spam ? middle + 1 : middle - 1 - height, height, rx: 1.5 };
    const bar = draw(svg, "rect", { ...box, width: Math.max(1, x(end) - x(start) - 1), class: wrong ? "wrong" : kind });
    const [from, to] = [start, end].map((tenth) => signed((tenth + origin) / 10, 1));
    draw(bar, "title", {}, `${number(count)} ${spam ? "spam" : "wanted"} from ${from} to ${to}`);
  }
  draw(svg, "line", { x1: x(low), x2: x(high), y1: middle, y2: middle });
  draw(svg, "line", { class: "cut", x1: x(cut), x2: x(cut), y1: 0, y2: floor });
  draw(svg, "text", { x: x(cut) - 6, y: 12, "text-anchor": "end" }, "kept");
  draw(svg, "text", { x: x(cut) + 6, y: 12 }, "junked");
}

// `spans` holds the counts of wanted mail junked and of spam missed in each run of `size` messages.
function drawTimeline(svg, spans, size, total) {
  svg.replaceChildren();
  const width = svg.clientWidth, floor = svg.clientHeight - 22, left = 40;
  const top = 2 * Math.ceil(Math.max(1, ...spans.map(([junked, missed]) => junked + missed)) / 2);
  const y = (count) => floor - (count / top) * (floor - 8);
  const pitch = (width - left) / Math.max(1, spans.length);
  for (const count of [0, top / 2, top]) {
    draw(svg, "line", { x1: left, x2: width, y1: y(count), y2: y(count) });
    draw(svg, "text", { x: left - 6, y: y(count) + 4, "text-anchor": "end" }, number(count));
  }
  spans.forEach(([junked, missed], index) => {
    const range = `Messages ${number(index * size + 1)} to ${number(Math.min(total, (index + 1) * size))}`;
    for (const [kind, below, count] of [["wrong", 0, junked], ["spam", junked, missed]]) {
      if (!count) continue;
      const height = Math.max(2, floor - y(count)), lift = below ? Math.max(2, floor - y(below)) : 0;
      const box = { x: left + index * pitch + 1, y: floor - lift - height, width: Math.max(1, pitch - 2), height };
      const bar = draw(svg, "rect", { ...box, class: kind });
      draw(bar, "title", {}, `${range}: ${number(junked)} wanted mail junked, ${number(missed)} spam missed`);
    }
  });
  draw(svg, "text", { x: left, y: floor + 16 }, "first message");
  draw(svg, "text", { x: width, y: floor + 16, "text-anchor": "end" }, `message ${number(total)}`);
  const half = (part) => number(part.reduce((sum, [junked, missed]) => sum + junked + missed, 0));
  const middle = spans.length >> 1;
  svg.ariaLabel = `${half(spans.slice(0, middle))} errors in the first half, ${half(spans.slice(middle))} in the second`;
}
