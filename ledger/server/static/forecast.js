// Helps with the form of forecasts. Only the text fields are sent, and they change only when the reader acts.
"use strict";
(() => {
  const form = document.querySelector("form.round");
  if (!form) return;

  const THUMB_PIXELS = 26;
  const SLACK_PIXELS = 8;
  const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  const tidy = (value) => Number(value.toFixed(6));

  // NaN for what only the server reads, such as "1 in 200".
  function percentOf(text) {
    const digits = text.trim().replace(/\s*%$/, "").replace(",", ".");
    return /^(\d+\.?\d*|\.\d+)$/.test(digits) && Number(digits) <= 100 ? Number(digits) : NaN;
  }

  // Splits an amount in proportion to weights, in whole numbers as far as it can.
  function split(amount, weights) {
    let weightLeft = sum(weights);
    if (!weightLeft) return split(amount, weights.map(() => 1));
    return weights.map((weight) => {
      const isLast = weight >= tidy(weightLeft);
      const share = isLast ? amount : Math.min(amount, Math.round((amount * weight) / weightLeft));
      amount = tidy(amount - share);
      weightLeft -= weight;
      return share;
    });
  }

  // Keeps several outcomes at 100%. The fields that the reader has not set give way first, and then the oldest.
  function balancer(fields) {
    let wanted = new Map();
    const before = fields.map((field) => field.defaultValue);
    function balance(changed) {
      wanted.delete(changed);
      if (!changed.value.trim()) {
        if (!wanted.size) fields.forEach((field, place) => field === changed || (field.value = before[place]));
        return;
      }
      if (Number.isNaN(percentOf(changed.value))) return;
      wanted = new Map([[changed, percentOf(changed.value)], ...wanted]);
      const free = fields.filter((field) => !wanted.has(field));
      if (!free.length) free.push([...wanted.keys()].at(-1));
      let left = 100;
      for (const [field, value] of wanted) {
        if (free.includes(field)) continue;
        const given = Math.min(value, left);
        if (field !== changed) field.value = given;
        left = tidy(left - given);
      }
      const weights = free.map((field) => percentOf(before[fields.indexOf(field)]) || 0);
      split(left, weights).forEach((share, place) => (free[place].value = share));
    }
    const settle = () => wanted.forEach((_, field) => wanted.set(field, percentOf(field.value) || 0));
    return { balance, settle, forget: () => wanted.clear() };
  }

  // Returns a function that moves the slider to its field's value.
  function addSlider(field) {
    const slider = element("input", { type: "range", min: 0, max: 100, tabIndex: -1, ariaHidden: "true" });
    function follow() {
      const value = percentOf(field.value);
      slider.classList.toggle("unset", Number.isNaN(value));
      slider.value = Number.isNaN(value) ? 50 : value;
      slider.style.setProperty("--filled", `${value || 0}%`);
    }
    function setField(value, type) {
      field.value = value;
      field.dispatchEvent(new Event(type, { bubbles: true }));
    }

    // A finger that lands on a slider may only be scrolling, so it counts once it taps or moves sideways.
    let undecidedTouch = null;
    let isPressed = false;
    slider.addEventListener("pointerdown", (event) => {
      undecidedTouch = event.pointerType === "mouse" ? null : event;
      isPressed = event.button === 0;
    });
    slider.addEventListener("pointermove", ({ clientX, clientY }) => {
      if (!undecidedTouch) return;
      const across = Math.abs(clientX - undecidedTouch.clientX);
      if (across > Math.max(SLACK_PIXELS, Math.abs(clientY - undecidedTouch.clientY))) undecidedTouch = null;
    });
    for (const type of ["input", "change"]) {
      slider.addEventListener(type, () => (undecidedTouch ? follow() : setField(slider.value, type)));
    }
    slider.addEventListener("pointerup", ({ clientX, clientY }) => {
      const isTap = undecidedTouch && Math.abs(clientY - undecidedTouch.clientY) <= SLACK_PIXELS;
      const isClickOnUnsetThumb = isPressed && !undecidedTouch && !field.value.trim();
      isPressed = false;
      if (!isTap && !isClickOnUnsetThumb) return;
      const { left, width } = slider.getBoundingClientRect();
      const along = (clientX - left - THUMB_PIXELS / 2) / (width - THUMB_PIXELS);
      const value = Math.round(100 * Math.min(Math.max(along, 0), 1));
      setField(value, "input");
      setField(value, "change");
    });
    field.parentElement.before(slider);
    return follow;
  }

  // Whoever types 0.7 may mean 70%, so say what will be recorded.
  function longShotWords(field) {
    const value = percentOf(field.value);
    return value > 0 && value < 1 ? `That is ${value}%: about 1 in ${Math.round(100 / value).toLocaleString("en-GB")}.` : "";
  }

  // Returns a function that says whether the card differs from what is saved.
  function enhance(card) {
    const fields = [...card.querySelectorAll(".percent input, .ends input")];
    const chances = [...card.querySelectorAll(".percent input")];
    const note = card.querySelector("textarea");
    const saved = card.querySelector("[name$='-shown']").value.split("|");
    const isChanged = () => fields.some((field, place) => field.value.trim() !== (saved[place] ?? ""));
    const moveSliders = chances.map(addSlider);
    const total = card.querySelector(".total");
    const outcomes = chances.length > 1 && balancer(chances);
    const longShot = element("p", { className: "hint long-shot" });
    const undo = element("button", { type: "button", className: "quiet undo", textContent: "Undo", hidden: true });
    card.querySelector(".chances")?.after(longShot);
    const badges = card.querySelector(".badges");
    if (badges) badges.append(undo);
    else card.querySelector("h2").before(undo);

    function show() {
      moveSliders.forEach((move) => move());
      undo.hidden = !isChanged();
      if (chances.length === 1) longShot.textContent = longShotWords(chances[0]);
      if (!total) return;
      const added = tidy(sum(chances.map((field) => (field.value.trim() ? percentOf(field.value) : 0))));
      total.textContent = added ? `Total: ${added}%` : "Together they make 100%.";
    }
    card.addEventListener("input", ({ target }) => {
      if (!fields.includes(target)) return;
      if (outcomes) outcomes.balance(target);
      show();
    });
    card.addEventListener("change", () => outcomes && outcomes.settle());
    chances.forEach((field) => field.addEventListener("focus", () => field.select()));
    undo.addEventListener("click", () => {
      fields.forEach((field, place) => (field.value = saved[place] ?? ""));
      if (outcomes) outcomes.forget();
      show();
      showUnsaved();
    });
    addEventListener("pageshow", show);
    show();
    return () => isChanged() || note.value.trim() !== "";
  }

  const cards = [...form.querySelectorAll(".answer")].map(enhance);
  const countUnsaved = () => cards.filter((isUnsaved) => isUnsaved()).length;
  const status = form.querySelector(".save span");
  const atRest = status?.textContent;
  function showUnsaved() {
    const count = countUnsaved();
    const words = count ? `${count} answer${count > 1 ? "s" : ""} not saved yet` : atRest;
    if (status && status.textContent !== words) status.textContent = words;
  }
  form.addEventListener("input", showUnsaved);
  addEventListener("pageshow", showUnsaved);

  let isSaving = false;
  form.addEventListener("submit", () => (isSaving = true));
  form.addEventListener("input", () => (isSaving = false));
  addEventListener("beforeunload", (event) => {
    if (!isSaving && countUnsaved()) event.preventDefault();
  });
})();
