// Small helpers for filling the page.

const filledWith = new WeakMap();

// Run `fill` only if `content` differs from last time, so that a drag redoes no more than it must.
export function update(element, content, fill) {
  const key = typeof content === "string" ? content : JSON.stringify(content);
  if (filledWith.get(element) === key) return;
  filledWith.set(element, key);
  fill();
}

// For markup that Python wrote. The user's own words go through setText.
export function setMarkup(element, markup) {
  update(element, markup, () => (element.innerHTML = markup));
}

export function setText(element, text) {
  update(element, `text: ${text}`, () => (element.textContent = text));
}

export function copyOf(template) {
  return template.content.firstElementChild.cloneNode(true);
}

// Show a number in a field, unless the user is in the middle of typing there.
export function setNumber(input, value) {
  if (!input.dataset.isTyping) input.value = value;
}

// Call `accept` with each number that the user enters. Anything else gives way to the old value.
export function onNumber(input, accept, restore) {
  input.addEventListener("input", () => (input.dataset.isTyping = "true"));
  input.addEventListener("blur", () => delete input.dataset.isTyping);
  input.addEventListener("change", () => {
    delete input.dataset.isTyping;
    if (Number.isFinite(input.valueAsNumber)) accept(input.valueAsNumber);
    else restore();
  });
}
