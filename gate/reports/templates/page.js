"use strict";
// Text reaches the page only as text nodes, so nothing that a model wrote can become markup.
// What is shown follows from the address alone, so that Back, Reload and a copied link all work.
const PAGE = 100;
const FIRST_RUNS = 5;
const OUTCOMES = { p: "passed", m: "mixed", f: "failed", e: "error", n: "not run in this form" };
const byId = (id) => document.getElementById(id);
const [search, category, course, list, count, clear, more, chosenSeries, allRuns] =
  ["search", "category", "course", "cases", "count", "clear", "more", "series", "all-runs"].map(byId);
const { cases, texts, images, runs, series } = JSON.parse(byId("data").textContent);
const runRows = [...byId("run-list").tBodies[0].rows];
const figures = runRows.map((row) => row.querySelector(".figure"));
const overall = figures.map((cell) => [cell.textContent, ""]);
const address = () => new URLSearchParams(location.hash.slice(1));
let matches = [];
let lowered;
let listed;
let typing = false;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function picture(number) {
  const made = Object.assign(element("img", ""), { src: images[number], alt: "The attached image" });
  made.addEventListener("error", () => made.replaceWith(element("pre", "", "Not shown: the image is damaged.")));
  return made;
}

function line(speaker, text, image) {
  const graded = ["pass", "fail", "error"].includes(speaker);
  const label = element("span", graded ? `status ${speaker}` : "faint", speaker);
  const made = element("div", "line", label, image === undefined ? element("pre", "", texts[text]) : picture(image));
  made.dataset.speaker = speaker;
  return made;
}

// What the marks say, for readers who cannot hover over them.
function runByRun(each) {
  const lines = [...each.runs].map((mark, at) => `${runs[at][0]}: ${OUTCOMES[mark]}`).reverse();
  return element("details", "record", element("summary", "", "Run by run"), element("pre", "", lines.join("\n")));
}

function transcripts(each) {
  const statuses = each.trials.map(([status]) => status);
  const telling = statuses.indexOf(["fail", "error", "pass"].find((status) => statuses.includes(status)));
  const trials = each.trials.map(([status, lines], number) => {
    const title = element("summary", "", `Trial ${number + 1}: `, element("span", `status ${status}`, status));
    const trial = element("details", "trial", title, ...lines.map((said) => line(...said)));
    trial.open = number === telling;
    return trial;
  });
  const link = element("a", "", "Link to this case");
  link.href = `#${new URLSearchParams({ case: each.id })}`;
  link.dataset.section = "list";
  return element("div", "transcripts",
    ...each.facts.map((fact) => line(...fact)),
    ...trials,
    runByRun(each),
    element("p", "faint", trials.length ? "" : "No transcript of this case is saved. ", link));
}

function row(each) {
  const marks = [...each.runs].map((mark, at) => {
    const [name, outdated] = runs[at];
    return Object.assign(element("i", outdated ? `${mark} saved` : mark), { title: `${name}: ${OUTCOMES[mark]}` });
  });
  const strip = element("span", "runs", ...marks);
  strip.role = "img";
  strip.ariaLabel = `Last runs: ${[...each.runs.slice(-FIRST_RUNS)].map((mark) => OUTCOMES[mark]).join(", ")}`;
  const made = element("details", "case", element("summary", "",
    element("span", "", each.id),
    element("span", `status ${each.labels[0].replace(" ", "-")}`, each.labels[0]),
    element("span", "faint", each.category),
    element("span", "faint", each.tally),
    strip));
  made.addEventListener("toggle", () => made.append(transcripts(each)), { once: true });
  return made;
}

function showMore() {
  const shown = list.childElementCount;
  list.append(...matches.slice(shown, shown + PAGE).map(row));
  more.hidden = list.childElementCount >= matches.length;
  return list.children[shown];
}

// As a reader sees it: without bold marks, and whatever the line breaks.
const plain = (text) => text.toLowerCase().replace(/[*`]+|__/g, "").replace(/\s+/g, " ").trim();

function mentioning(words) {
  if (!words) return () => true;
  lowered ??= texts.map(plain);
  const holds = lowered.map((text) => text.includes(words));
  // The system prompt and the suite's file are in every case, so searching them would find all.
  const says = ([speaker, text]) => holds[text] && speaker !== "system" && speaker !== "file";
  return (each) => each.id.toLowerCase().includes(words) || each.facts.some(says) ||
    each.trials.some(([, lines]) => lines.some(says));
}

// A link from another report may name what this one lacks. The control must still show it.
function choose(select, value) {
  if (![...select.options].some((option) => option.value === value)) select.add(new Option(`${value} (0)`, value));
  select.value = value;
}

// Each option says how many cases choosing it would leave.
function recount(select, candidates, fits) {
  for (const option of [...select.options].filter((each) => each.value)) {
    option.text = `${option.value} (${candidates.filter((each) => fits(each, option.value)).length.toLocaleString("en")})`;
  }
}

function showCases(state) {
  const wanted = ["search", "category", "course", "case"].map((key) => state.get(key) ?? "");
  const [words, ofCategory, label, id] = wanted;
  if (search.value !== words) search.value = words;
  choose(category, ofCategory);
  choose(course, label);
  if (listed === JSON.stringify(wanted)) return;
  listed = JSON.stringify(wanted);
  const mentions = mentioning(plain(words));
  const found = cases.filter((each) => ["", each.id].includes(id) && mentions(each));
  const inCategory = (each, name) => ["", each.category].includes(name);
  const onCourse = (each, name) => !name || each.labels.includes(name);
  recount(category, found.filter((each) => onCourse(each, label)), inCategory);
  recount(course, found.filter((each) => inCategory(each, ofCategory)), onCourse);
  matches = found.filter((each) => inCategory(each, ofCategory) && onCourse(each, label));
  count.textContent = `${matches.length.toLocaleString("en")} of ${cases.length.toLocaleString("en")} cases.`;
  clear.hidden = !wanted.some(Boolean);
  list.replaceChildren();
  const first = showMore();
  if (id && first) first.open = true;
}

function showRuns(state) {
  const name = Object.hasOwn(series, state.get("runs")) ? state.get("runs") : "all";
  chosenSeries.value = name;
  (series[name] ?? overall).forEach(([figure, status], at) => {
    figures[at].replaceChildren(status ? element("span", `status ${status}`, `${figure}, ${status}`) : figure);
    runRows[at].hidden = at >= FIRST_RUNS && !state.has("runs");
  });
  allRuns.hidden = !runRows.some((each) => each.hidden);
}

function show() {
  const state = address();
  showRuns(state);
  showCases(state);
}

// Each choice is one step for Back, and so is a whole search however many keys it took.
function go(hash, isTyping = false) {
  const open = [...list.children].flatMap((each, at) => (each.open ? [at] : []));
  history.replaceState({ shown: list.childElementCount, open, top: scrollY }, "");
  history[isTyping && typing ? "replaceState" : "pushState"](null, "", hash || "#");
  typing = isTyping;
  show();
}

function change(key, value, isTyping) {
  const state = address();
  if (key !== "runs") state.delete("case");
  if (value) state.set(key, value);
  else state.delete(key);
  go(`#${state}`, isTyping);
}

function reach(section) {
  byId(section).scrollIntoView();
  byId(section).focus();
}

for (const name of new Set(cases.map((each) => each.category))) category.add(new Option(name, name));
for (const name of Object.keys(series)) chosenSeries.add(new Option(name.replace(":", ": "), name));

search.addEventListener("input", () => change("search", search.value, true));
for (const select of [category, course]) select.addEventListener("input", () => change(select.id, select.value));
chosenSeries.addEventListener("input", () => change("runs", chosenSeries.value));
allRuns.addEventListener("click", () => {
  change("runs", "all");
  Object.assign(runRows[FIRST_RUNS], { tabIndex: -1 }).focus();
});
more.addEventListener("click", () => showMore().firstChild.focus());
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-section]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.hash);
  reach(link.dataset.section);
});
addEventListener("popstate", ({ state: place }) => {
  typing = false;
  show();
  if (!place) return;
  while (list.childElementCount < Math.min(place.shown, matches.length)) showMore();
  for (const at of place.open) list.children[at].open = true;
  // Transcripts are added as their case opens, and the browser's own scrolling comes first.
  setTimeout(() => scrollTo(0, place.top));
});
addEventListener("pageshow", show);

show();
// On Back and Reload the browser puts the reader where they were.
if (performance.getEntriesByType("navigation")[0]?.type === "navigate") {
  if (!clear.hidden) reach("list");
  else if (address().has("runs")) reach("runs");
}
