// Gives each long table sorting, a filter and pages. Without scripts the whole table still shows.
const MAX_PLAIN_ROWS = 15;
const PAGE_SIZE = 25;
const collator = new Intl.Collator("en", { numeric: true });

export function createElement(name, properties = {}, ...children) {
  const element = Object.assign(document.createElement(name), properties);
  element.append(...children);
  return element;
}

function compareCells(a, b) {
  const [x, y] = [a, b].map((text) => parseFloat(text.replace(/^</, "").replaceAll(",", "")));
  return x - y || collator.compare(a, b);
}

export function enhanceTable(table) {
  const body = table.tBodies[0];
  const rows = [...(body?.rows ?? [])];
  // Hidden form fields would still be sent, and a blank first cell continues the row above.
  const hasContinuationRows = rows.some((row) => !row.cells[0].textContent.trim()) && table.id !== "problems";
  if (!table.tHead || rows.length <= MAX_PLAIN_ROWS || hasContinuationRows || table.matches(".paged") || table.closest("form")) return;

  let page = 0;
  const filter = createElement("input", { type: "search", oninput: () => showPage(0) });
  const rangeLabel = createElement("span", { role: "status" });
  const previousButton = createElement("button", { className: "secondary", onclick: () => showPage(page - 1) }, "Previous");
  const nextButton = createElement("button", { className: "secondary", onclick: () => showPage(page + 1) }, "Next");
  (table.closest(".scroll") ?? table).before(createElement("div", { className: "pager" }, createElement("label", {}, "Filter rows", filter), rangeLabel, previousButton, nextButton));

  function showPage(pageIndex) {
    page = pageIndex;
    const query = filter.value.toLowerCase();
    const matchingRows = rows.filter((row) => row.textContent.toLowerCase().includes(query));
    const pageRows = matchingRows.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE);
    body.replaceChildren(...pageRows);
    rangeLabel.textContent = pageRows.length ? `${page * PAGE_SIZE + 1} to ${page * PAGE_SIZE + pageRows.length} of ${matchingRows.length}` : "No row matches";
    previousButton.disabled = page === 0;
    nextButton.disabled = (page + 1) * PAGE_SIZE >= matchingRows.length;
    previousButton.hidden = nextButton.hidden = rows.length <= PAGE_SIZE;
  }

  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    const sort = () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      rows.sort((a, b) => sign * compareCells(a.cells[column].textContent.trim(), b.cells[column].textContent.trim()));
      showPage(0);
    };
    heading.replaceChildren(createElement("button", { className: "sort", onclick: sort }, heading.textContent));
  });
  showPage(0);
}
