"use strict";
// Text reaches the page only as text nodes, so nothing that a model wrote can become markup.
const PAGE = 100;
const OUTCOMES = { p: "passed", m: "mixed", f: "failed", n: "not run" };
const [search, category, course, list, count, more, data] =
  ["search", "category", "course", "cases", "count", "more", "data"].map((id) => document.getElementById(id));
const { cases, texts, runs } = JSON.parse(data.textContent);
let matches = [];
let lowered;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function line(speaker, text) {
  const graded = ["pass", "fail", "error"].includes(speaker);
  const label = element("span", graded ? `status ${speaker}` : "faint", speaker);
  return element("div", "line", label, element("pre", "", texts[text]));
}

function transcripts(each) {
  if (!each.trials.length) return [element("p", "faint", "No transcript of this case is saved.")];
  const telling = Math.max(0, each.trials.findIndex(([status]) => status !== "pass"));
  const trials = each.trials.map(([status, lines], number) => {
    const title = element("summary", "", `Trial ${number + 1}: `, element("span", `status ${status}`, status));
    const trial = element("details", "trial", title, ...lines.map((said) => line(...said)));
    trial.open = number === telling;
    return trial;
  });
  return texts[each.expected] ? [element("p", "", `Expected: ${texts[each.expected]}`), ...trials] : trials;
}

function row(each) {
  const marks = [...each.runs].map((level, at) =>
    Object.assign(element("i", level), { title: `${runs[at]}: ${OUTCOMES[level]}` }));
  const made = element("details", "case", element("summary", "",
    element("span", "", each.id),
    element("span", "faint", each.category),
    element("span", `status ${each.course.replace(" ", "-")}`, each.course),
    element("span", "faint", each.tally),
    element("span", "runs", ...marks)));
  made.addEventListener("toggle", () => made.append(...transcripts(each)), { once: true });
  return made;
}

function showMore() {
  const shown = list.childElementCount;
  list.append(...matches.slice(shown, shown + PAGE).map(row));
  more.hidden = list.childElementCount >= matches.length;
  return list.children[shown];
}

function filter() {
  const words = search.value.trim().toLowerCase();
  if (words) lowered ??= texts.map((text) => text.toLowerCase());
  const holds = words ? lowered.map((text) => text.includes(words)) : [];
  // The system prompt is in every case, so searching it would find them all.
  const mentions = (each) => each.id.toLowerCase().includes(words) || holds[each.expected] ||
    each.trials.some(([, lines]) => lines.some(([speaker, text]) => speaker !== "system" && holds[text]));
  matches = cases.filter((each) =>
    ["", each.category].includes(category.value) && ["", each.course].includes(course.value) && mentions(each));
  count.textContent = `${matches.length.toLocaleString("en")} of ${cases.length.toLocaleString("en")} cases.`;
  list.replaceChildren();
  showMore();
}

for (const select of [category, course]) {
  const sizes = new Map();
  for (const each of cases) sizes.set(each[select.id], (sizes.get(each[select.id]) ?? 0) + 1);
  for (const [name, size] of sizes) select.add(new Option(`${name} (${size})`, name));
}
for (const control of [search, category, course]) control.addEventListener("input", filter);
more.addEventListener("click", () => showMore().firstChild.focus());
filter();
