// Sorts and filters tables, and shows values on a tap. The page is whole without it.
"use strict";
const MIN_SORTED = 3, MIN_FILTERED = 16, MIN_SHORTENED = 41, SHORTENED = 20;
const main = document.querySelector("main");
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const folded = text => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const numberIn = text => parseFloat(text.replaceAll(",", "").replace("−", "-").replace("inf", "Infinity"));
const collator = new Intl.Collator(undefined, { numeric: true });

function addSorting(table, afterSort) {
  const body = table.tBodies[0], headings = [...table.querySelectorAll("thead th")];
  for (const heading of headings) {
    const button = make("button", { type: "button" }), isNumeric = heading.classList.contains("right");
    button.append(...heading.childNodes);
    heading.append(button);
    button.addEventListener("click", () => {
      const current = heading.getAttribute("aria-sort");
      const sign = (current ? current === "ascending" : isNumeric) ? -1 : 1;
      const text = row => row.cells[heading.cellIndex].textContent;
      const compare = (first, second) => {
        if (!isNumeric) return sign * collator.compare(text(first), text(second));
        const a = numberIn(text(first)), b = numberIn(text(second));
        return isNaN(a) - isNaN(b) || sign * ((a > b) - (a < b));
      };
      body.append(...[...body.rows].sort(compare));
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      afterSort();
    });
  }
}

// Adds a search box, and shortens a long table until the reader asks for all of it. Returns what redraws the rows.
function addFilter(table) {
  const rows = table.tBodies[0].rows, total = rows.length.toLocaleString("en");
  const search = make("input", { type: "search", placeholder: "Find a name", ariaLabel: "Find a name in this table" });
  const count = make("span", { role: "status" });
  const showAll = make("button", { type: "button", className: "more", textContent: `Show all ${total}` });
  let limit = rows.length >= MIN_SHORTENED ? SHORTENED : Infinity;
  const redraw = () => {
    const wanted = folded(search.value.trim());
    let shown = 0;
    for (const row of rows) {
      const isShown = wanted ? folded(row.textContent).includes(wanted) : shown < limit;
      row.classList.toggle("unlisted", !isShown);
      shown += isShown;
    }
    count.textContent = shown < rows.length ? `${shown.toLocaleString("en")} of ${total}` : "";
    showAll.hidden = Boolean(wanted) || shown === rows.length;
  };
  search.addEventListener("input", redraw);
  showAll.addEventListener("click", () => { limit = Infinity; redraw(); });
  const tools = make("div", { className: "tools" });
  tools.append(search, count);
  table.parentElement.before(tools);
  table.parentElement.after(showAll);
  redraw();
  return redraw;
}

for (const table of main.querySelectorAll("table")) {
  const rows = table.tBodies[0].rows.length;
  if (rows < MIN_SORTED || table.querySelector(".sub")) continue;
  addSorting(table, rows >= MIN_FILTERED ? addFilter(table) : () => {});
}

const tip = main.appendChild(make("div", { className: "tip", role: "status", hidden: true }));
let marked = null;

function nearestReading(chart, event) {
  let nearest = null, least = Infinity;
  for (const reading of chart.querySelectorAll(".readings circle")) {
    const box = reading.getBoundingClientRect();
    const distance = Math.hypot(box.x + box.width / 2 - event.clientX, box.y + box.height / 2 - event.clientY);
    if (distance < least) [nearest, least] = [reading, distance];
  }
  return nearest;
}

function hideValue() {
  marked?.classList.remove("marked");
  tip.hidden = true;
}

function showValue(event) {
  hideValue();
  const chart = event.target.closest(".chart");
  marked = chart ? nearestReading(chart, event) : event.target.closest(".strip");
  if (!marked) return;
  marked.classList.add("marked");
  tip.textContent = chart ? marked.textContent : marked.getAttribute("aria-label");
  tip.hidden = false;
  tip.style.left = "0";
  const furthest = document.documentElement.clientWidth - tip.offsetWidth - 8;
  tip.style.left = `${Math.max(8, Math.min(event.clientX - tip.offsetWidth / 2, furthest))}px`;
  tip.style.top = `${scrollY + marked.getBoundingClientRect().top - tip.offsetHeight - 8}px`;
}

main.addEventListener("click", showValue);
main.addEventListener("pointermove", event => event.pointerType === "mouse" && showValue(event));
document.addEventListener("keydown", event => event.key === "Escape" && hideValue());
