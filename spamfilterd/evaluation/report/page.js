// The slider, the confusion matrix and the list of messages. Text from mail only ever goes into textContent.

const PAGE = 10;
const CELLS = ["ham_kept", "ham_junked", "spam_missed", "spam_caught"];
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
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
const share = (part, whole) => (whole ? `${((100 * part) / whole).toFixed(2)}%` : "n/a");
let chosen, listed, searchable;

function countsAt(at) {
  const counts = [0, 0, 0, 0];
  for (let row = 0; row < total; row++) counts[cellOf(row, at)]++;
  return counts;
}

function cheapestCut() {
  let best = { at: 0, cost: cost(countsAt(0)) };
  for (let at = low; at <= high; at++) {
    const price = cost(countsAt(at));
    if (price < best.cost || (price === best.cost && Math.abs(at) < Math.abs(best.at))) best = { at, cost: price };
  }
  return best.at;
}

function add(parent, name, className, text = "") {
  return parent.appendChild(Object.assign(document.createElement(name), { className, textContent: text }));
}

function showCounts() {
  const at = cut(), counts = countsAt(at), [kept, junked, missed, caught] = counts;
  CELLS.forEach((id, cell) => (byId(id).firstChild.textContent = number(counts[cell])));
  byId("precision").textContent = share(caught, caught + junked);
  byId("recall").textContent = share(caught, caught + missed);
  byId("accuracy").textContent = share(kept + caught, total);
  byId("cost").textContent = number(cost(counts));
  const words = at ? `${signed(at / 10, 1)}: junks ${at > 0 ? "less" : "more"} readily` : "The filter's own threshold";
  byId("position").textContent = words;
  slider.ariaValueText = `${words}, ${number(junked)} ham junked, ${number(missed)} spam missed`;
}

function showCharts() {
  const at = cut(), size = Math.max(1, Math.ceil(total / 50));
  const spans = Array.from({ length: Math.ceil(total / size) }, () => [0, 0]);
  for (let row = 0; row < total; row++) {
    const cell = cellOf(row, at);
    if (cell === 1 || cell === 2) spans[Math.floor(row / size)][cell - 1]++;
  }
  drawHistogram(byId("histogram"), tally, low, high, at);
  drawTimeline(byId("timeline"), spans, size, total);
  byId("timeline-note").textContent = `${number(size)} message${size > 1 ? "s" : ""} a bar`;
}

function showList() {
  const at = cut(), query = byId("search").value.trim().toLowerCase();
  if (query) searchable ??= data.subjects.map((subject, row) => `${subject} ${data.senders[row]}`.toLowerCase());
  listed = ranked.filter((row) => cellOf(row, at) === chosen && (!query || searchable[row].includes(query)));
  if (chosen < 2) listed.reverse();
  CELLS.forEach((id, cell) => (byId(id).ariaPressed = String(cell === chosen)));
  const name = byId(CELLS[chosen]).lastChild.textContent;
  byId("list-title").textContent = `${number(listed.length)} ${name}${query ? " that match" : ""}`;
  const order = `By distance from the filter's threshold, ${chosen < 2 ? "most" : "least"} spam-like first.`;
  byId("list-note").textContent = `${listed.length ? order : "None here."} Click a cell above for its list.`;
  byId("list").replaceChildren();
  listMore(PAGE);
}

function listMore(count) {
  const list = byId("list"), shown = list.childElementCount;
  for (const row of listed.slice(shown, shown + count)) {
    const entry = add(list, "details", ""), line = add(entry, "summary", "");
    add(line, "b", data.margins[row] < 0 ? "ham" : "spam", signed(data.margins[row] / 100, 2));
    add(line, "bdi", "subject", data.subjects[row] || "(no subject)");
    add(line, "bdi", "muted", data.senders[row] || data.origins[row]);
    showEvidence(add(entry, "div", "evidence"), row);
  }
  byId("more").hidden = list.childElementCount >= listed.length;
  return list.children[shown];
}

function showEvidence(parent, row) {
  const score = data.scores[row], chance = share(1, 1 + Math.exp(-score));
  add(parent, "p", "muted small", `Score ${signed(score, 2)}, a spam chance of ${chance}; ${data.origins[row]}.`);
  const evidence = data.evidence[row];
  if (!evidence) {
    add(parent, "p", "muted small", "Only the most doubtful messages carry evidence; spamfilterd explain has the rest.");
    return;
  }
  for (const [title, pushes] of [["Words", evidence.words], ["Facts", evidence.facts], ["Parts", evidence.parts]]) {
    const chips = add(parent, "p", "chips");
    add(chips, "span", "muted", pushes.length ? title : `${title}: none that count`);
    for (const [name, push] of pushes) {
      const chip = add(chips, "span", `chip ${push > 0 ? "spam" : "ham"}`);
      add(chip, "bdi", "", name);
      add(chip, "b", "", signed(push, 2));
    }
  }
  if (evidence.otherScore !== null) {
    const source = "This evidence is from a model that learnt other mail, later mail included, but not this message.";
    add(parent, "p", "muted small", `${source} It scores ${signed(evidence.otherScore, 2)}.`);
  }
}

function moveTo(at) {
  slider.value = at;
  showCounts();
  showCharts();
  showList();
}

function choose(cell) {
  chosen = cell;
  showList();
  byId("list-title").scrollIntoView({ block: "nearest" });
}

Object.assign(slider, { min: low, max: high });
slider.addEventListener("input", () => moveTo(cut()));
byId("reset").addEventListener("click", () => moveTo(0));
byId("cheapest").addEventListener("click", () => moveTo(cheapestCut()));
byId("search").addEventListener("input", showList);
byId("more").addEventListener("click", () => listMore(5 * PAGE).firstChild.focus());
CELLS.forEach((id, cell) => byId(id).addEventListener("click", () => choose(cell)));
addEventListener("resize", showCharts);
chosen = [1, 2].find((cell) => countsAt(0)[cell]) ?? 0;
moveTo(0);
