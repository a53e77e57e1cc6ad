"use strict";
// The page works without this script. It adds the keyboard shortcuts and "select all", and it
// stops a double click from sending a form twice.

const cards = [...document.querySelectorAll(".change")];
const checkboxes = [...document.querySelectorAll('input[form="bulk"]')];
const selectAll = document.querySelector("#all"); // Only an inbox with changes has it.

// Selecting changes

function showSelection() {
  const selected = checkboxes.filter((checkbox) => checkbox.checked).length;
  selectAll.querySelector("input").checked = selected === checkboxes.length;
  selectAll.querySelector("span").textContent = selected ? `${selected} selected` : "Select all";
  for (const button of document.querySelectorAll("#bulk button")) {
    button.disabled = selected === 0;
  }
}

function setUpSelection() {
  selectAll.hidden = false;
  document.addEventListener("change", (event) => {
    if (selectAll.contains(event.target)) {
      for (const checkbox of checkboxes) {
        checkbox.checked = event.target.checked;
      }
    }
    showSelection();
  });
  showSelection();
}

// Moving the focus

function focusCard(card) {
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "nearest" });
}

// After a decision, the address names the change that comes next.
function focusStartingCard() {
  const start = cards.find((card) => `#${card.id}` === location.hash) ?? cards[0];
  if (document.querySelector("#said")) {
    start.setAttribute("aria-describedby", "said"); // A screen reader then says what was done.
  }
  if (!document.querySelector("[role=alert]")) {
    start.focus({ preventScroll: true });
  }
}

function moveFocus(currentCard, step) {
  if (currentCard) {
    focusCard(cards[cards.indexOf(currentCard) + step]);
  } else {
    focusCard(cards[0]);
  }
}

// Forms

function preventDoubleSubmits() {
  let isSending = false;
  // The Back button may bring the page back just as it was left.
  addEventListener("pageshow", () => {
    isSending = false;
  });
  document.addEventListener("submit", (event) => {
    if (isSending) {
      event.preventDefault();
    }
    isSending = event.target.method === "post";
    document.body.classList.toggle("busy", isSending);
  });
}

// A drawer is the form that opens under Edit, Reject or Deepen. Opening one focuses its text field.
function setUpDrawers() {
  for (const drawer of document.querySelectorAll(".actions details")) {
    drawer.querySelector("summary").addEventListener("click", (event) => {
      event.preventDefault();
      drawer.open = !drawer.open;
      if (drawer.open) {
        drawer.querySelector("[name=text]").focus();
      }
    });
  }
}

// Keyboard shortcuts

// Returns whether the key is a shortcut on a card.
function actOnCard(card, key) {
  if (key === "x") {
    card.querySelector("[form=bulk]").click();
    return true;
  }
  if (key === "o") {
    for (const details of card.querySelectorAll(":scope > details")) {
      details.open = !details.open;
    }
    return true;
  }
  if (["a", "e", "r", "d"].includes(key)) {
    card.querySelector(`[data-key="${key}"]`)?.click();
    return true;
  }
  return false;
}

// Returns whether the key was taken as a shortcut.
function runShortcut(event, card) {
  if (event.key === "j" || event.key === "k") {
    moveFocus(card, event.key === "j" ? 1 : -1);
    return true;
  }
  if (event.repeat) {
    return false; // A key that is held down must not accept one change after another.
  }
  if (event.key === "u") {
    document.querySelector("#undo")?.click();
    return true;
  }
  return card !== null && actOnCard(card, event.key);
}

function onKeyDown(event) {
  const card = event.target.closest(".change");
  const drawer = event.target.closest(".actions details");
  if (drawer && event.key === "Escape") {
    drawer.open = false;
    focusCard(card);
    return;
  }
  if (drawer && event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    drawer.querySelector("button").click();
    return;
  }

  const isTyping = event.target.matches("textarea, select, input:not([type=checkbox])");
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (isTyping || hasModifier) {
    return;
  }
  if (runShortcut(event, card)) {
    event.preventDefault();
  }
}

if (selectAll) {
  setUpSelection();
  focusStartingCard();
}
preventDoubleSubmits();
setUpDrawers();
document.addEventListener("keydown", onKeyDown);
