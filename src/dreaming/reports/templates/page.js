"use strict";
// The page works without this script. It adds the keyboard shortcuts and "select all", keeps what was
// typed or ticked while other changes are decided, and stops a double click from sending a form twice.

const cards = [...document.querySelectorAll(".change")];
const checkboxes = [...document.querySelectorAll('input[form="bulk"]')];
const selectAll = document.querySelector("#all"); // Only an inbox with changes has it.
const keptFields = [...document.querySelectorAll("[data-keep]")];

// Keeping drafts and ticks. They are in the tab's own storage, and go when it is closed.

const SENT = "sent"; // Under this key are the keys of the fields that the last form took along.

function isTick(field) {
  return field.type === "checkbox" || field.type === "radio";
}

function isAltered(field) {
  return isTick(field) ? field.checked !== field.defaultChecked : field.value !== field.defaultValue;
}

function keepFields() {
  for (const field of keptFields) {
    if (isAltered(field)) {
      const kept = { original: field.defaultValue, value: field.value, checked: field.checked };
      sessionStorage.setItem(field.dataset.keep, JSON.stringify(kept));
    } else {
      sessionStorage.removeItem(field.dataset.keep);
    }
  }
}

// A draft is put back only over the text that it was a draft of.
function restoreFields() {
  for (const field of keptFields) {
    const kept = JSON.parse(sessionStorage.getItem(field.dataset.keep));
    if (kept && isTick(field)) {
      field.checked = kept.checked;
    } else if (kept && kept.original === field.defaultValue) {
      field.value = kept.value;
      field.closest("details")?.setAttribute("open", "");
    }
  }
}

// Save leaves a card open, so only its wording is done with.
function noteSentFields(form, button) {
  const isSaving = button?.value === "edit";
  const sent = keptFields.filter((field) => field.form === form && !(isSaving && isTick(field)));
  sessionStorage.setItem(SENT, JSON.stringify(sent.map((field) => field.dataset.keep)));
}

// What a form took along is done with, unless the page came back with an error.
function dropSentFields() {
  if (!document.querySelector("[role=alert]")) {
    for (const key of JSON.parse(sessionStorage.getItem(SENT)) ?? []) {
      sessionStorage.removeItem(key);
    }
  }
  sessionStorage.removeItem(SENT);
}

function setUpKeeping() {
  dropSentFields();
  restoreFields();
  document.addEventListener("input", keepFields);
  document.addEventListener("change", keepFields);
  document.addEventListener("submit", (event) => noteSentFields(event.target, event.submitter));
}

// Selecting changes

function showSelection() {
  const ticked = checkboxes.filter((checkbox) => checkbox.checked);
  let selected = 0;
  for (const checkbox of ticked) {
    selected += Number(checkbox.dataset.count ?? 1); // One of them stands for all on the other pages.
  }
  selectAll.querySelector("input").checked = ticked.length === checkboxes.length;
  selectAll.querySelector("span").textContent = selected ? `${selected} selected` : "Select all";
  for (const button of document.querySelectorAll("#bulk button")) {
    button.disabled = selected === 0;
  }
}

// Accepting several cards takes along what was typed and chosen on each.
function addChoicesOfTickedCards(formData) {
  for (const card of cards) {
    if (card.querySelector("[form=bulk]").checked) {
      for (const field of card.querySelectorAll("textarea, [type=radio]:checked")) {
        formData.set(field.name, field.value);
      }
    }
  }
}

function setUpSelection() {
  selectAll.hidden = false;
  selectAll.addEventListener("change", (event) => {
    for (const checkbox of checkboxes) {
      checkbox.checked = event.target.checked;
    }
  });
  document.addEventListener("change", showSelection);
  document.querySelector("#bulk").addEventListener("formdata", (event) => addChoicesOfTickedCards(event.formData));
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

// A drawer is what opens under Edit, Reject or Deepen.
function fieldOf(drawer) {
  return drawer.querySelector("textarea, [name=text]");
}

function discardDraft(drawer) {
  fieldOf(drawer).value = fieldOf(drawer).defaultValue;
  keepFields();
  drawer.open = false;
  focusCard(drawer.closest(".change"));
}

// Accept writes what is in the box for the wording, so that box never closes on a draft.
function setUpDrawers() {
  for (const drawer of document.querySelectorAll(".actions details")) {
    drawer.querySelector("summary").addEventListener("click", (event) => {
      event.preventDefault();
      const isSecondClick = event.detail > 1;
      const hasDraft = fieldOf(drawer).matches("textarea") && isAltered(fieldOf(drawer));
      drawer.open = !drawer.open || isSecondClick || hasDraft;
      if (drawer.open) {
        fieldOf(drawer).focus();
      }
    });
  }
  for (const button of document.querySelectorAll(".discard")) {
    button.hidden = false;
    button.addEventListener("click", () => discardDraft(button.closest("details")));
  }
}

// Shows a button that only this script can make work.
function offer(selector, onClick) {
  const button = document.querySelector(selector);
  if (button) {
    button.hidden = false;
    button.addEventListener("click", () => onClick(button));
  }
}

async function copyText(button) {
  const box = document.querySelector("#to-copy");
  box.select();
  try {
    await navigator.clipboard.writeText(box.value);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Press Ctrl+C to copy";
  }
}

// Keyboard shortcuts

function chooseNextPlace(card) {
  const places = [...card.querySelectorAll("[type=radio]:enabled")];
  const chosen = places.findIndex((place) => place.checked);
  places[(chosen + 1) % places.length]?.click();
}

// Returns whether the key is a shortcut on a card.
function actOnCard(card, key) {
  if (key === "x") {
    card.querySelector("[form=bulk]").click();
  } else if (key === "o") {
    for (const details of card.querySelectorAll(":scope > details")) {
      details.open = !details.open;
    }
  } else if (key === "w") {
    chooseNextPlace(card);
  } else if (key === "c") {
    card.querySelector(".around")?.click();
  } else if (["a", "e", "r", "d"].includes(key)) {
    card.querySelector(`[data-key="${key}"]`)?.click();
  } else {
    return false;
  }
  return true;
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
  if (event.key === "Escape") {
    document.querySelector("#back")?.click();
    return false;
  }
  return card !== null && actOnCard(card, event.key);
}

function onKeyDown(event) {
  const card = event.target.closest(".change");
  const drawer = event.target.closest(".actions details");
  if (drawer && event.key === "Escape") {
    discardDraft(drawer);
    return;
  }
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.matches("textarea, input")) {
    (drawer ?? event.target.form)?.querySelector("button")?.click();
    return;
  }

  const isTyping = event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])");
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (isTyping || hasModifier) {
    return;
  }
  if (runShortcut(event, card)) {
    event.preventDefault();
  }
}

try {
  setUpKeeping();
} catch {
  // The browser allows this page no storage. All else still works.
}
if (selectAll) {
  setUpSelection();
  focusStartingCard();
}
preventDoubleSubmits();
setUpDrawers();
offer("#dismiss", (button) => button.closest(".notice").remove());
offer("#copy", copyText);
document.addEventListener("keydown", onKeyDown);
