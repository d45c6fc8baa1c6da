
const FIRST_OPS = 15;

// An OpTable sorts, searches and pages the rows that the page came with.
class OpTable {
  constructor(section) {
    this.body = section.querySelector("tbody");
    this.search = section.querySelector("input");
    this.count = section.querySelector(".count");
    this.more = section.querySelector(".more");
    this.headings = [...section.querySelectorAll("thead th")];
    this.rows = [...this.body.rows].map((row) => ({
      row,
      words: [...row.cells[0].childNodes, ...row.querySelectorAll(".type, .bucket")].map((node) => node.textContent).join("\n").toLowerCase(),
    }));
    this.limit = FIRST_OPS;

    this.headings.forEach((heading, column) => {
      const button = element("button", heading.textContent, "plain");
      button.addEventListener("click", () => this.sort(column));
      heading.replaceChildren(button);
    });
    this.search.addEventListener("input", () => this.show());
    this.more.addEventListener("click", () => {
      this.limit *= 4;
      this.show();
    });
    this.show();
  }

  // sort puts the greatest figure or the first name on top, and reverses when asked again.
  sort(column) {
    const heading = this.headings[column];
    const numeric = "ns" in this.rows[0].row.cells[column].dataset;
    const ascending = heading.ariaSort ? heading.ariaSort === "descending" : !numeric;
    for (const other of this.headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");

    const compare = numeric ? (a, b) => a.dataset.ns - b.dataset.ns : (a, b) => byName(a.textContent, b.textContent);
    this.rows.sort((a, b) => (ascending ? 1 : -1) * compare(a.row.cells[column], b.row.cells[column]));
    this.body.append(...this.rows.map(({ row }) => row));
    this.show();
  }

  show() {
    const wanted = this.search.value.toLowerCase().split(/\s+/);
    let found = 0;
    for (const { row, words } of this.rows) {
      row.hidden = !wanted.every((word) => words.includes(word)) || ++found > this.limit;
    }
    this.more.hidden = found <= this.limit;
    const noun = this.search.value.trim() ? "matching op" : "op";
    this.count.textContent = found ? `Showing ${Math.min(found, this.limit)} of ${counted(found, noun)}` : "No op in the table matches";
  }
}
