// One message in the list, with the evidence behind its score. Text from mail only ever goes into textContent.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const share = (part, whole) => (whole ? `${((100 * part) / whole).toFixed(2)}%` : "n/a");
const chance = (score) => share(1, 1 + Math.exp(-score));
// For each real outcome: whether the filter junked the message, and what followed.
const REAL = {
  kept: [false, ""],
  missed: [false, ", and you called it spam"],
  caught: [true, ""],
  rescued: [true, ", and it was taken back"],
};

function add(parent, name, className, text = "") {
  return parent.appendChild(Object.assign(document.createElement(name), { className, textContent: text }));
}

function messageEntry(row) {
  const entry = document.createElement("details"), line = add(entry, "summary", "");
  add(line, "b", "", signed(data.scores[row], 2));
  add(line, "bdi", "subject", data.subjects[row] || "(no subject)");
  add(line, "bdi", "muted", data.senders[row] || data.origins[row]);
  add(line, "span", "remark small");
  showEvidence(add(entry, "div", "evidence"), row);
  return entry;
}

// `junked` is the verdict at the slider's position. `movedTo` names the message's cell, if that is not the one listed.
function markEntry(entry, row, junked, movedTo) {
  const [outcome] = data.real[row] ?? [], remarks = [];
  if (outcome && REAL[outcome][0] !== junked) remarks.push(`Really ${junked ? "not junked" : "junked"}.`);
  if (movedTo) remarks.push(`Now under “${movedTo}”.`);
  entry.querySelector("summary b").className = junked ? "spam" : "ham";
  entry.querySelector(".remark").textContent = remarks.join(" ");
}

function showEvidence(parent, row) {
  const score = data.scores[row], [outcome, date] = data.real[row] ?? [];
  const scored = `Score ${signed(score, 2)}, a spam chance of ${chance(score)}`;
  add(parent, "p", "muted small", `${scored}; the threshold was ${signed(data.cuts[row], 2)}.`);
  if (data.senders[row]) add(parent, "p", "muted small", data.origins[row]);
  if (outcome) {
    const [junked, sequel] = REAL[outcome];
    add(parent, "p", "real small", `The filter really ${junked ? "junked it" : "did not junk it"} on ${date}${sequel}.`);
  }
  if (!data.evidence[row]) {
    const kept = `every error, and for the ${data.closestCalls} closest calls on each side`;
    add(parent, "p", "muted small", `This verdict was clear and right. The page holds the evidence for ${kept}.`);
    return;
  }
  const [words, facts, parts] = data.evidence[row];
  for (const [title, weights] of [["Words", words], ["Facts", facts]].filter(([, each]) => each.length)) {
    const chips = add(parent, "p", `chips ${title.toLowerCase()}`);
    add(chips, "span", "muted", title);
    for (const [name, weight] of weights) {
      const chip = add(chips, "span", `chip ${weight > 0 ? "spam" : "ham"}`);
      add(chip, "bdi", "", name);
      add(chip, "b", "", signed(weight, 2));
    }
  }
  add(parent, "p", "muted small", "The score is the sum of these parts: + is towards spam, − towards wanted mail.");
  const list = add(parent, "div", "parts small");
  for (const [name, weight] of parts) {
    add(list, "b", weight > 0 ? "spam" : "ham", signed(weight, 2));
    add(add(list, "span", "", `${name}: `), "span", "muted", data.partMeanings[name]);
  }
}
