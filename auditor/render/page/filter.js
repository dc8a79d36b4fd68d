"use strict";
// The address holds the filters and the place in the page: #verdict=FAIL&at=finding-1a2b.
const filter = document.getElementById("filter");
if (filter) {
  const rows = [...document.getElementById("rows").tBodies[0].rows];
  const fields = [...filter.querySelectorAll("input, select")];
  const [search, ...selects] = fields;
  const MONEY = /^[$€£¥]?(\d[\d,]*(?:\.\d+)?)[$€£¥]?$/;
  const number = (text) => Number(text.replaceAll(",", ""));
  let place = "";
  let contents;

  // Advice and the rules' wording are the same in many findings, so they are not searched.
  const contentsOf = (row) => {
    const parts = row.querySelectorAll(":scope > td:not(:last-child), summary, .facts dd");
    const text = [...parts].map((part) => part.textContent).join(" ");
    const written = text.matchAll(/(?:^|\s)(\d[\d,]*\.\d+) [A-Z]{3}|amount (\d[\d.]*)/g);
    const amounts = [row.dataset.amount, ...[...written].map((match) => match[1] ?? match[2])];
    return { text: text.toLowerCase(), amounts: amounts.filter(Boolean).map(number) };
  };

  // Digits alone may be an amount or a part of an id. With a sign or decimals, they are an amount.
  const hasWord = ({ text, amounts }, word) => {
    const money = MONEY.exec(word);
    if (!money) return text.includes(word);
    if (amounts.includes(number(money[1]))) return true;
    return /^\d+$/.test(word) ? text.includes(word) : text.split(/[\s=]/).includes(word);
  };

  const addressOf = (at) => {
    const given = fields.filter((field) => field.value).map((field) => [field.name, field.value]);
    if (!given.length) return `#${at}`;
    return `#${new URLSearchParams(at ? [...given, ["at", at]] : given)}`;
  };

  const remember = (at) => {
    place = at;
    history.replaceState(null, "", addressOf(at));
  };

  const apply = () => {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const chosen = selects.filter((select) => select.value);
    if (words.length) contents ??= rows.map(contentsOf);
    let shown = 0;
    rows.forEach((row, index) => {
      const fits =
        chosen.every((select) => row.dataset[select.name] === select.value) &&
        words.every((word) => hasWord(contents[index], word));
      row.hidden = !fits;
      shown += fits;
      if (fits) row.querySelector(".permalink").hash = addressOf(row.id);
    });
    // In words, so that a printed page says how it was filtered.
    const terms = [...chosen.map((select) => `${select.name} ${select.value}`), ...words];
    document.getElementById("shown").textContent =
      `Showing ${shown.toLocaleString("en")} of ${rows.length.toLocaleString("en")}` +
      (terms.length ? `: ${terms.join(", ")}.` : ".");
  };

  // A plain link, such as #time, leaves the filters as they are.
  const follow = () => {
    const hash = location.hash.slice(1);
    const given = hash.includes("=") ? new URLSearchParams(hash) : null;
    if (given) for (const field of fields) field.value = given.get(field.name) ?? "";
    const at = given ? (given.get("at") ?? "") : hash;
    const target = document.getElementById(at || (given ? "findings" : ""));
    apply();
    if (rows.includes(target)) {
      if (target.hidden) {
        for (const field of fields) field.value = "";
        apply();
      }
      target.querySelector("details").open = true;
    }
    for (const row of rows) row.classList.toggle("linked", row === target);
    const isMissing = at.startsWith("finding-") && !target;
    document.getElementById("not-listed").hidden = !isMissing;
    (isMissing ? document.getElementById("findings") : target)?.scrollIntoView();
    if (hash) remember(at);
  };

  filter.addEventListener("input", () => {
    apply();
    remember("");
  });
  for (const row of rows) {
    const details = row.querySelector("details");
    details.addEventListener("toggle", () => {
      if (details.open) remember(row.id);
      else if (place === row.id) remember("");
    });
  }
  addEventListener("hashchange", follow);
  addEventListener("pageshow", follow); // The browser may have restored the fields.
  history.scrollRestoration = "manual";
  filter.hidden = false;
  follow();
}
