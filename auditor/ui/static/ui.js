// Conveniences only: every page works without this script.

const bulk = document.getElementById("bulk");
if (bulk) {
  const boxes = [...bulk.querySelectorAll("[name=finding]")];
  const wholePage = document.getElementById("select-page");
  const wholeList = bulk.elements.whole_list;
  const showSelection = () => {
    const count = boxes.filter((box) => box.checked).length;
    wholePage.checked = count === boxes.length;
    wholePage.indeterminate = count > 0 && !wholePage.checked;
    document.getElementById("selected").textContent = wholeList?.checked ? "Selected:" : `${count} selected`;
    bulk.querySelector(".bulk").hidden = !count;
  };
  bulk.addEventListener("change", ({ target }) => {
    if (target === wholePage || (target === wholeList && target.checked)) {
      for (const box of boxes) box.checked = target.checked;
    }
    if (wholeList && boxes.some((box) => !box.checked)) wholeList.checked = false;
    showSelection();
  });
  wholePage.parentElement.hidden = false;
  addEventListener("pageshow", showSelection);
  showSelection();
}

for (const form of document.querySelectorAll("form[method=post]")) {
  // A second click would record the same thing twice.
  let sentAt = 0;
  form.addEventListener("submit", (event) => {
    if (Date.now() - sentAt < 3000) event.preventDefault();
    else sentAt = Date.now();
  });
  const { decision, text } = form.elements;
  if (decision && text) form.addEventListener("change", () => (text.required = decision.value !== ""));
}

const moveInQueue = (step) => {
  const links = [...document.querySelectorAll(".queue .item")];
  const at = links.findIndex((link) => link.closest("tr").contains(document.activeElement));
  links[at + step]?.focus();
};
const SHORTCUTS = {
  "/": () => document.querySelector("[name=search]")?.focus(),
  j: () => moveInQueue(1),
  k: () => moveInQueue(-1),
  x: () => document.activeElement.closest(".queue tr")?.querySelector("input").click(),
  d: () => document.querySelector("select[name=decision], [name=decision]:checked")?.focus(),
};
addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !SHORTCUTS[event.key]) return;
  event.preventDefault();
  SHORTCUTS[event.key]();
});
