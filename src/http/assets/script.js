"use strict";

// "/" moves to the page's search box.
addEventListener("keydown", (event) => {
  const box = document.querySelector("[data-search]");
  if (event.key === "/" && box && !event.target.closest("input, textarea, select")) {
    event.preventDefault();
    box.focus();
  }
});

// While a run is under way, the page follows it.
async function follow() {
  if (!document.querySelector("[data-live]")) return;
  const response = await fetch(location.href).catch(() => null);
  if (response?.status === 401) return location.reload();
  if (response?.ok) {
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const [old, fresh] = [document, page].map((one) => one.querySelector("main"));
    const [shown, progress] = [old, fresh].map((one) => one.querySelector("[data-live]"));
    if (progress) {
      shown.replaceChildren(...progress.childNodes);
    } else {
      old.replaceChildren(...fresh.childNodes);
    }
  }
  setTimeout(follow, 1000);
}
setTimeout(follow, 500);
