"use strict";
// The tables of an overview. What each one shows is kept in the browser's history, so that Back
// returns to it, and not in the address, where a name that was searched for would stay in sight.
const PAGE = 100;
const order = new Intl.Collator("en", { numeric: true, sensitivity: "base" }).compare;
const LETTERS = [..."abcdefghijklmnopqrstuvwxyz", "ae", "oe"], bases = {};

// Words without case, accents or punctuation. The collator knows that ø is an o, and ł an l.
function plainWords(text) {
  const bare = text.normalize("NFKD").toUpperCase().toLowerCase().replace(/[\p{M}\p{Lm}'’‘`´]/gu, "");
  const based = bare.replace(/[^\0-~]/gu, (c) => (bases[c] ??= LETTERS.find((base) => !order(base, c)) ?? c));
  return based.match(/[\p{L}\p{N}]+/gu) ?? [];
}

// A name is also found run together, in either order, as Chinese is typed.
function searchable({ cells, also = "" }) {
  const parts = [...cells.slice(0, 4), also].map(plainWords);
  return parts.flatMap((words) => [words.join(""), words.reverse().join("")]).join(" ");
}

// Everything from the data enters the page through here, as text.
function append(parent, tag, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

function toggleDetails(row, student, texts) {
  if (row.nextSibling?.querySelector(".detail")) return row.nextSibling.remove();
  const cell = row.parentNode.insertRow(row.sectionRowIndex + 1).insertCell();
  cell.colSpan = student.cells.length;
  const detail = append(cell, "div");
  detail.className = "detail";
  append(detail, "a", "What this student sees").href = `./${encodeURIComponent(student.folder)}/feedback.html`;
  student.details.forEach((text, index) => {
    if (!texts[text]) return;
    if (index % 2 === 0) return append(detail, "h3", texts[text]);
    const [first, ...rest] = texts[text].split("\n"), block = append(detail, "pre");
    block.className = "aligned";
    append(block, "span", first).after(rest.join("\n"));
  });
}

function drawTable(section, data) {
  const find = (selector) => section.querySelector(selector), items = data[section.id];
  const slot = section.id + (data.unnamed ? " unnamed" : "");
  const state = { group: "", query: "", column: 0, direction: 1, shown: PAGE, ...history.state?.[slot] };
  const links = [...document.querySelectorAll(`a[data-group][href="#${section.id}"]`)];

  function draw() {
    const link = links.find((each) => each.dataset.group === state.group), words = plainWords(state.query);
    const pool = link ? data.groups[state.group].map((place) => items[place]) : items;
    const matches = pool.filter((item) => words.every((word) => (item.key ??= searchable(item)).includes(word)));
    const compare = (a, b) => (a && b && isFinite(a - b) ? a - b : order(a, b));
    matches.sort((a, b) => state.direction * compare(a.cells[state.column], b.cells[state.column]));
    find("tbody").replaceChildren();
    for (const item of matches.slice(0, state.shown)) {
      const row = append(find("tbody"), "tr"), [first, ...rest] = item.cells;
      if (item.href) append(append(row, "td"), "a", first).href = item.href;
      else if (item.details) append(append(row, "td"), "button", first).onclick = () => toggleDetails(row, item, data.texts);
      else append(row, "td", first);
      for (const text of rest) append(row, "td", text);
    }
    section.querySelectorAll("th").forEach((heading, index) => {
      heading.ariaSort = index !== state.column ? null : state.direction > 0 ? "ascending" : "descending";
    });
    find(".filter").hidden = !link;
    find(".filter span").textContent = `Only these ${pool.length}: ${link?.dataset.label}`;
    find("output").textContent = `Showing ${Math.min(state.shown, matches.length)} of ${matches.length}.`;
    find(".more").hidden = state.shown >= matches.length;
  }

  function change(changes, record = "replaceState") {
    history[record]({ ...history.state, [slot]: Object.assign(state, { shown: PAGE }, changes) }, "");
    if (find("input").value !== state.query) find("input").value = state.query;
    draw();
  }

  find("input").value = state.query;
  find("input").oninput = () => change({ query: find("input").value });
  find(".more").onclick = () => change({ shown: state.shown + PAGE });
  find(".all").onclick = () => change({ group: "" }, "pushState");
  section.querySelectorAll("th button").forEach((button, column) => {
    button.onclick = () => change({ column, direction: column === state.column ? -state.direction : 1 });
  });
  for (const link of links) {
    link.onclick = (event) => {
      event.preventDefault();
      change({ group: link.dataset.group, query: "" }, "pushState");
      section.scrollIntoView();
    };
  }
  draw();
}

function drawTables() {
  const data = JSON.parse(document.getElementById("data")?.textContent ?? "{}");
  for (const section of document.querySelectorAll("section.table")) drawTable(section, data);
}
