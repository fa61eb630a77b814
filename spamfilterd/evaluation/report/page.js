// The slider with its config line, the confusion matrix and the list of messages.

const PAGE = 10;
const CELLS = ["ham_kept", "ham_junked", "spam_missed", "spam_caught"];
const SUREST = 30; // log-odds; not far beyond, a probability rounds to 1, which the config refuses
const total = data.spam.length;
const slider = byId("slider");

// A margin is a score less the threshold of its moment, in hundredths of a log-odds, rounded down. The slider moves in
// tenths, so comparing whole numbers gives exactly the verdicts of the replay at 0.
const ranked = Array.from(data.margins.keys()).sort((a, b) => data.margins[a] - data.margins[b]);
const tenthAt = (rank) => Math.floor((data.margins[ranked.at(rank)] ?? 0) / 10);
const low = Math.max(-600, Math.min(-30, 10 * Math.floor(tenthAt(0) / 10)));
const high = Math.min(600, Math.max(30, 10 * Math.floor(tenthAt(-1) / 10) + 10));
const tenths = data.margins.map((margin) => Math.floor(margin / 10));
const tally = [0, 1].map(() => new Int32Array(high - low));
tenths.forEach((tenth, row) => tally[data.spam[row]][Math.max(low, Math.min(high - 1, tenth)) - low]++);

const cut = () => slider.valueAsNumber;
const cellOf = (row, at) => 2 * data.spam[row] + (tenths[row] >= at);
const cost = (counts) => data.falsePositiveCost * counts[1] + counts[2];
const cellName = (cell) => byId(CELLS[cell]).lastChild.textContent;
const entries = new Map(); // by row; reused, so that an open message stays open
let chosen, shown, searchable;

// Either setting shifts every threshold of the replay alike: the cost by its logarithm, the probability by its log-odds.
const fixed = data.threshold && Math.log(data.threshold / (1 - data.threshold));
const headroom = data.threshold ? SUREST - fixed : Math.log(data.highestCost / data.falsePositiveCost);
const furthest = Math.min(high, Math.max(0, Math.floor(10 * headroom)));

function settingAt(at) {
  const rounded = (value) => Number(value.toPrecision(3));
  if (!data.threshold) {
    const value = at ? rounded(data.falsePositiveCost * Math.exp(at / 10)) : data.falsePositiveCost;
    return `false_positive_cost = ${value}`;
  }
  const score = fixed + at / 10, exact = 1 / (1 + Math.exp(-score));
  // Near 1, the digits that matter come after the nines.
  const value = score > 0 ? Number(exact.toFixed(3 + Math.floor(score / Math.LN10))) : rounded(exact);
  return `threshold = ${at ? value : data.threshold}`;
}

function countsAt(at) {
  const counts = [0, 0, 0, 0];
  for (let row = 0; row < total; row++) counts[cellOf(row, at)]++;
  return counts;
}

function cheapestCut() {
  let best = { at: 0, cost: cost(countsAt(0)) };
  for (let at = low; at <= furthest; at++) {
    const price = cost(countsAt(at));
    if (price < best.cost || (price === best.cost && Math.abs(at) < Math.abs(best.at))) best = { at, cost: price };
  }
  return best.at;
}

function showCounts() {
  const at = cut(), counts = countsAt(at), [kept, junked, missed, caught] = counts;
  CELLS.forEach((id, cell) => (byId(id).firstChild.textContent = number(counts[cell])));
  byId("precision").textContent = share(caught, caught + junked);
  byId("recall").textContent = share(caught, caught + missed);
  byId("accuracy").textContent = share(kept + caught, total);
  byId("cost").textContent = number(cost(counts));
  const score = data.lastCut + at / 10, words = `Junk from ${signed(score, 2)}, a spam chance of ${chance(score)}`;
  byId("position").textContent = words;
  slider.ariaValueText = `${words}: ${number(junked)} wanted mail junked, ${number(missed)} spam missed`;
  const lead = at ? `To junk ${at > 0 ? "less" : "more"} readily, as here, set` : "Your setting now is";
  byId("setting-lead").textContent = at && at === furthest && at < high ? "The setting goes no further than" : lead;
  byId("setting-line").textContent = settingAt(at);
  byId("setting-risk").hidden = at >= 0;
}

function showCharts() {
  const at = cut(), size = Math.max(1, Math.ceil(total / 50));
  const spans = Array.from({ length: Math.ceil(total / size) }, () => [0, 0]);
  for (let row = 0; row < total; row++) {
    const cell = cellOf(row, at);
    if (cell === 1 || cell === 2) spans[Math.floor(row / size)][cell - 1]++;
  }
  drawHistogram(byId("histogram"), tally, low, high, at, 10 * data.lastCut);
  drawTimeline(byId("timeline"), spans, size, total);
  byId("timeline-note").textContent = `${number(size)} message${size > 1 ? "s" : ""} a bar`;
}

// An open message stays in the list, even if the slider has taken it to another cell.
function showList() {
  const at = cut(), query = byId("search").value.trim().toLowerCase();
  if (query) searchable ??= data.subjects.map((subject, row) => `${subject} ${data.senders[row]}`.toLowerCase());
  const matching = ranked.filter((row) => !query || searchable[row].includes(query));
  if (chosen < 2) matching.reverse();
  const listed = matching.filter((row) => cellOf(row, at) === chosen), first = new Set(listed.slice(0, shown));
  CELLS.forEach((id, cell) => (byId(id).ariaPressed = String(cell === chosen)));
  byId("list-title").textContent = `In the replay, ${cellName(chosen)}: ${number(listed.length)}${query ? " matching" : ""}`;
  const order = `The ${chosen < 2 ? "most" : "least"} spam-like first. Open one for the evidence behind its score.`;
  byId("list-note").textContent = `${listed.length ? order : "None here."} Click a cell above for its list.`;
  byId("list").replaceChildren();
  for (const row of matching.filter((each) => first.has(each) || entries.get(each)?.open)) {
    if (!entries.has(row)) entries.set(row, messageEntry(row));
    const cell = cellOf(row, at);
    markEntry(byId("list").appendChild(entries.get(row)), row, cell % 2 === 1, cell !== chosen && cellName(cell));
  }
  byId("more").hidden = shown >= listed.length;
}

function showMore() {
  const before = new Set(byId("list").children);
  shown += 5 * PAGE;
  showList();
  [...byId("list").children].find((entry) => !before.has(entry))?.firstChild.focus();
}

function moveTo(at) {
  slider.value = Math.min(at, furthest);
  showCounts();
  showCharts();
  showList();
}

function choose(cell) {
  chosen = cell;
  shown = PAGE;
  entries.clear();
  showList();
  byId("list-title").scrollIntoView({ block: "nearest" });
}

Object.assign(slider, { min: low, max: high });
slider.addEventListener("input", () => moveTo(cut()));
byId("reset").addEventListener("click", () => moveTo(0));
byId("cheapest").addEventListener("click", () => moveTo(cheapestCut()));
byId("search").addEventListener("input", showList);
byId("more").addEventListener("click", showMore);
CELLS.forEach((id, cell) => byId(id).addEventListener("click", () => choose(cell)));
addEventListener("resize", showCharts);
chosen = [1, 2].find((cell) => countsAt(0)[cell]) ?? 0;
shown = PAGE;
moveTo(0);
