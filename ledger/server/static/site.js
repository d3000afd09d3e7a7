// What every page gains from scripts. Each works without them.
"use strict";
(() => {
  function tellServerTheZone() {
    const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    const isKept = () => document.cookie.split("; ").includes(`device-zone=${zone}`);
    if (!zone || isKept()) return;
    document.cookie = `device-zone=${zone}; path=/; max-age=34560000; samesite=lax`;
    const shown = document.body.dataset.zone;
    if (isKept() && shown && shown !== zone) location.reload();
  }

  // `data-left` is the seconds that remained by the server's clock, so a wrong clock on the device does not matter.
  function showTimeLeft() {
    const loaded = Date.now();
    const units = [["day", 86400, 2], ["hour", 3600, 2], ["minute", 60, 1], ["second", 1, 1]];
    const boxes = document.querySelectorAll("[data-left]");
    const update = () => {
      for (const box of boxes) {
        const left = box.dataset.left - (Date.now() - loaded) / 1000;
        const [unit, size] = units.find(([, seconds, least]) => left >= seconds * least) ?? [];
        const count = Math.floor(left / size);
        const words = unit ? `${count} ${unit}${count === 1 ? "" : "s"} left` : "Closed";
        if (box.textContent !== words) box.textContent = words;
        box.classList.toggle("warning", left < 3600);
        box.hidden = false;
      }
    };
    update();
    if (boxes.length) setInterval(update, 1000);
  }

  // A second tap while the first is on its way would only cancel the first's answer.
  function ignoreSecondTaps() {
    const sent = new WeakMap();
    document.addEventListener("submit", (event) => {
      if (event.defaultPrevented || event.target.method !== "post") return;
      if (event.timeStamp - sent.get(event.target) < 1500) event.preventDefault();
      else sent.set(event.target, event.timeStamp);
    });
  }

  tellServerTheZone();
  showTimeLeft();
  ignoreSecondTaps();
})();
