"use strict";
// The page works without this. It adds the keys, "select all", and a stop to double clicks.
const cards = [...document.querySelectorAll(".change")];
const boxes = [...document.querySelectorAll('input[form="bulk"]')];
const all = document.querySelector("#all");

function go(card) {
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "nearest" });
}

function tally() {
  const ticked = boxes.filter((box) => box.checked).length;
  all.querySelector("input").checked = ticked === boxes.length;
  all.querySelector("span").textContent = ticked ? `${ticked} selected` : "Select all";
  for (const button of document.querySelectorAll("#bulk button")) button.disabled = !ticked;
}

if (all) {
  all.hidden = false;
  document.addEventListener("change", (event) => {
    if (all.contains(event.target)) for (const box of boxes) box.checked = event.target.checked;
    tally();
  });
  tally();
  const start = cards.find((card) => `#${card.id}` === location.hash) ?? cards[0];
  if (document.querySelector("#said")) start.setAttribute("aria-describedby", "said");
  if (!document.querySelector("[role=alert]")) start.focus({ preventScroll: true });
}

let sent = false;
addEventListener("pageshow", () => (sent = false));
document.addEventListener("submit", (event) => {
  if (sent) event.preventDefault();
  sent = event.target.method === "post";
  document.body.classList.toggle("busy", sent);
});

for (const drawer of document.querySelectorAll(".actions details")) {
  drawer.querySelector("summary").addEventListener("click", (event) => {
    event.preventDefault();
    drawer.open = !drawer.open;
    if (drawer.open) drawer.querySelector("[name=text]").focus();
  });
}

document.addEventListener("keydown", (event) => {
  const card = event.target.closest(".change");
  const drawer = event.target.closest(".actions details");
  if (drawer && event.key === "Escape") {
    drawer.open = false;
    return go(card);
  }
  if (drawer && event.key === "Enter" && (event.ctrlKey || event.metaKey)) return drawer.querySelector("button").click();
  const typing = event.target.matches("textarea, select, input:not([type=checkbox])");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const step = { j: 1, k: -1 }[event.key];
  if (step) go(card ? cards[cards.indexOf(card) + step] : cards[0]);
  else if (event.repeat) return; // A key that is held down must not accept one change after another.
  else if (event.key === "u") document.querySelector("#undo")?.click();
  else if (card && event.key === "x") card.querySelector("[form=bulk]").click();
  else if (card && event.key === "o") for (const each of card.querySelectorAll(":scope > details")) each.open = !each.open;
  else if (card && /^[aerd]$/.test(event.key)) card.querySelector(`[data-key="${event.key}"]`)?.click();
  else return;
  event.preventDefault();
});
