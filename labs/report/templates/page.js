"use strict";
const filter = document.getElementById("filter");
const rows = [...document.querySelectorAll(".row")].map((row) => [row, row.textContent.toLowerCase()]);
const folds = [...document.querySelectorAll("details")];
let wereOpen = null;

filter.addEventListener("input", () => {
  const wanted = filter.value.trim().toLowerCase();
  let count = 0;
  for (const [row, text] of rows) {
    row.hidden = !text.includes(wanted);
    count += !row.hidden;
  }
  // A match inside a closed fold would look like none.
  wereOpen ??= folds.map((fold) => fold.open);
  folds.forEach((fold, index) => {
    fold.open = wanted ? fold.querySelector(".row:not([hidden])") !== null : wereOpen[index];
  });
  if (!wanted) wereOpen = null;
  document.getElementById("matches").textContent = wanted ? `${count} of ${rows.length}` : "";
});

for (const link of document.querySelectorAll('a[href^="#"]')) {
  link.addEventListener("click", () => {
    const target = document.getElementById(link.hash.slice(1));
    if (target instanceof HTMLDetailsElement) target.open = true;
  });
}
