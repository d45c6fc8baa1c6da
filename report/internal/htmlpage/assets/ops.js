
const FIRST_OPS = 15;

// An OpTable sorts, searches and pages the rows that the page came with.
class OpTable {
  constructor(card) {
    this.body = card.querySelector("tbody");
    this.search = card.querySelector("input");
    this.count = card.querySelector(".count");
    this.more = card.querySelector(".more");
    this.headings = [...card.querySelectorAll("thead th")];
    this.firstSort = card.querySelector("[aria-sort]"); // the heading that the rows came in order of
    const kernels = (JSON.parse(card.querySelector("script").textContent) ?? []).map((names) => ({ name: names[0], words: names.join("\n").toLowerCase() }));
    this.rows = [...this.body.rows].map((row, place) => ({
      row, place,
      words: [row.cells[0].firstChild, ...row.querySelectorAll(".type, .bucket")].map((node) => node.textContent).join("\n").toLowerCase(),
      kernels: indexesIn(row.dataset.kernels).map((i) => kernels[i]),
      leadingKernel: row.querySelector("small").textContent,
    }));
    this.limit = FIRST_OPS;

    this.headings.forEach((heading, column) => {
      const button = element("button", "", "plain");
      button.append(...heading.childNodes);
      button.addEventListener("click", () => this.sort(column));
      heading.append(button);
    });
    this.search.addEventListener("input", () => this.show());
    this.more.addEventListener("click", () => {
      this.limit *= 4;
      this.show();
    });
    this.show();
  }

  // sort puts the largest figure, whatever its sign, or the first name on top. It reverses when asked again.
  sort(column) {
    const heading = this.headings[column];
    const numeric = "ns" in this.rows[0].row.cells[column].dataset;
    const ascending = heading.ariaSort ? heading.ariaSort === "descending" : !numeric;
    for (const other of this.headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");

    const compare = (a, b) => {
      const [x, y] = [a.row.cells[column], b.row.cells[column]];
      if (heading === this.firstSort) return b.place - a.place;
      return numeric ? Math.abs(x.dataset.ns) - Math.abs(y.dataset.ns) : byName(x.firstChild?.textContent ?? "", y.firstChild?.textContent ?? "");
    };
    this.rows.sort((a, b) => (ascending ? 1 : -1) * compare(a, b) || a.place - b.place);
    this.body.append(...this.rows.map(({ row }) => row));
    this.show();
  }

  // show hides the rows that do not match the search. Under each of the others, it names the kernel that made it match.
  show() {
    const wanted = this.search.value.toLowerCase().split(/\s+/);
    let found = 0;
    for (const { row, words, kernels, leadingKernel } of this.rows) {
      const matches = wanted.filter((word) => !words.includes(word)).map((word) => kernels.find((kernel) => kernel.words.includes(word)));
      row.hidden = matches.includes(undefined) || ++found > this.limit;
      if (!row.hidden) row.querySelector("small").textContent = matches[0]?.name ?? leadingKernel;
    }
    this.more.hidden = found <= this.limit;
    const noun = this.search.value.trim() ? "matching op" : "op";
    this.count.textContent = found ? `Showing ${Math.min(found, this.limit)} of ${counted(found, noun)}` : "No op in the table matches";
  }
}
