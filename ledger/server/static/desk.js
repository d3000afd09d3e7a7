// What the organiser's desk gains from scripts. It works without them.
"use strict";
(() => {
  // The field holds a time on the form's own clock, so it is read and written as UTC, which never shifts it.
  function echoWeekdays() {
    const style = { weekday: "long", day: "numeric", month: "long", year: "numeric", hour: "2-digit", minute: "2-digit" };
    const format = new Intl.DateTimeFormat("en-GB", { ...style, timeZone: "UTC" });
    for (const echo of document.querySelectorAll("output.weekday")) {
      const field = document.getElementById(echo.htmlFor.value);
      const update = () => (echo.value = Number.isNaN(field.valueAsNumber) ? "" : format.format(field.valueAsNumber));
      field.addEventListener("input", update);
      update();
    }
  }

  // Over plain HTTP there is no clipboard to write to, but the selection can still be copied.
  async function copy(link) {
    getSelection().selectAllChildren(link);
    try {
      await navigator.clipboard.writeText(link.textContent);
      return true;
    } catch {
      return document.execCommand("copy");
    }
  }

  function offerToCopy() {
    for (const button of document.querySelectorAll("[data-copy]")) {
      button.hidden = false;
      button.addEventListener("click", async () => {
        const isCopied = await copy(document.getElementById(button.dataset.copy));
        button.textContent = isCopied ? "Copied" : "Selected: copy it now";
        button.classList.remove("primary");
      });
    }
  }

  function offerToShare() {
    for (const button of navigator.share ? document.querySelectorAll("[data-share]") : []) {
      const url = document.getElementById(button.dataset.share).textContent;
      button.hidden = false;
      // It is refused when the person closes the sheet.
      button.addEventListener("click", () => navigator.share({ url }).catch(() => {}));
    }
  }

  echoWeekdays();
  offerToCopy();
  offerToShare();
})();
