// Sorts and filters the tables, and shows each asset's chart. Only the first rows and charts are
// in view; the rest wait, packed, so that a large report opens at once.
const main = document.querySelector("main");
const collator = new Intl.Collator(undefined, { numeric: true });
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const button = (textContent, onclick) => element("button", { textContent, onclick });
const figures = (count) => count.toLocaleString("en");

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).text();
}

// The line under a list that says how much of it is in view, with a button for more.
function pager(parent, noun, total, showMore) {
  const status = element("span", { role: "status" }), more = button("Show more", showMore);
  parent.appendChild(element("p", { className: "aside" })).append(status, more);
  return (shown, matching, filter) => {
    status.textContent = (filter ? `${figures(matching)} of ${figures(total)} ${noun}s match "${filter}". ` : "")
      + (shown < matching ? `The first ${figures(shown)} of ${figures(matching)} ${noun}s. ` : "");
    more.hidden = shown === matching;
  };
}

const filterBox = (ariaLabel) => element("input", { type: "search", placeholder: "Filter by name or status", ariaLabel });

class Gallery {
  constructor(root) {
    this.root = root;
    this.grid = root.querySelector(".charts");
    this.places = new Map(root.dataset.assets.split(" ").map((asset, place) => [asset, place]));
    this.packs = root.querySelectorAll("template");
    this.unpacked = [];
    this.limit = this.grid.children.length;
    this.wanted = [...this.places.keys()];
    this.say = pager(root, "chart", this.places.size, () => { this.limit *= 4; this.draw(); });
    this.say(this.limit, this.places.size);
  }

  async chartOf(asset) {
    if (!this.places.has(asset)) return "";
    const place = this.places.get(asset), size = this.root.dataset.packSize, pack = Math.floor(place / size);
    this.unpacked[pack] ??= unpack(this.packs[pack].content.textContent).then((text) => text.split("\n"));
    return (await this.unpacked[pack])[place % size];
  }

  narrow(assets, filter) {
    this.wanted = [...new Set(assets)].filter((asset) => this.places.has(asset));
    this.filter = filter;
    this.draw();
  }

  async draw() {
    const { wanted } = this;
    const charts = await Promise.all(wanted.slice(0, this.limit).map((asset) => this.chartOf(asset)));
    if (wanted !== this.wanted) return; // A later filter has overtaken this one.
    this.grid.innerHTML = charts.join("");
    this.say(charts.length, wanted.length, this.filter);
  }
}

const galleries = Array.from(document.querySelectorAll(".gallery"), (root) => new Gallery(root));
const dialog = main.appendChild(element("dialog", { ariaLabel: "Chart" }));
dialog.onclick = (event) => { if (event.target === dialog) dialog.close(); };

async function openChart(row) {
  const charts = await Promise.all(galleries.map((gallery) => gallery.chartOf(row.dataset.asset)));
  const step = (label, other) => Object.assign(button(label, () => openChart(other)), { disabled: !other?.dataset.asset });
  const controls = element("nav"), focused = dialog.open && document.activeElement.textContent;
  controls.append(step("Previous", row.previousElementSibling), step("Next", row.nextElementSibling), button("Close", () => dialog.close()));
  dialog.replaceChildren(controls, element("div", { className: "charts", innerHTML: charts.join("") }));
  if (!dialog.open) dialog.showModal();
  ([...controls.children].find((one) => one.textContent === focused && !one.disabled) ?? controls.lastChild).focus();
}

function sortKey(text, numeric) {
  if (text === "" || text === "–") return null;
  if (!numeric) return text;
  if (/^(reached|now)/.test(text)) return -Number.MAX_VALUE;
  if (/^(beyond|after|over|never|inf)/.test(text)) return Number.MAX_VALUE;
  if (/^\d{4}-\d\d-\d\d/.test(text)) return Date.parse(text.replace(" ", "T"));
  const number = parseFloat(text.replace(/[,<>]/g, ""));
  return Number.isNaN(number) ? null : number;
}

function compare(a, b, sign) {
  if (a === null || b === null) return (a === null) - (b === null);
  return sign * (typeof a === "string" ? collator.compare(a, b) : a - b);
}

function enliven(listing) {
  const table = listing.querySelector("table"), body = table.tBodies[0];
  const total = Number(listing.dataset.count), filter = filterBox("Filter rows");
  const followers = listing.matches(".main") && body.querySelector("[data-asset]") ? galleries : [];
  const filters = [filter];
  let loading, order, limit = body.rows.length;
  const say = pager(listing, "row", total, () => { limit *= 5; update(); });

  async function load() {
    const { packed } = listing.dataset, rows = [...table.querySelectorAll("tbody tr")];
    const rest = packed ? element("tbody", { innerHTML: await unpack(packed) }).rows : [];
    return [...rows, ...rest].map((row) => {
      const cells = Array.from(row.cells, (cell) => cell.textContent.trim());
      return { row, cells, text: [...cells, row.dataset.tags].join(" ").toLowerCase() };
    });
  }

  async function update() {
    const all = await (loading ??= load()), typed = filter.value.trim();
    const words = typed.toLowerCase().split(/\s+/);
    const phrase = all.filter(({ text }) => text.includes(words.join(" ")));
    const rows = phrase.length ? phrase : all.filter(({ text }) => words.every((word) => text.includes(word)));
    if (order) {
      for (const one of rows) one.key = sortKey(one.cells[order.place], order.numeric);
      rows.sort((a, b) => compare(a.key, b.key, order.sign));
    }
    body.replaceChildren();
    for (const { row } of rows.slice(0, limit)) body.append(row);
    say(body.rows.length, rows.length, typed);
    for (const gallery of followers) gallery.narrow(rows.map(({ row }) => row.dataset.asset), typed);
  }

  // A real button in a heading is printed on the first page only, so these are spans.
  const headers = [...table.tHead.rows[0].cells];
  headers.forEach((header, place) => {
    header.replaceChildren(element("span", { textContent: header.textContent, role: "button", tabIndex: 0 }));
    header.onclick = () => {
      const sign = header.ariaSort === "ascending" ? -1 : 1;
      for (const other of headers) other.ariaSort = null;
      header.ariaSort = sign > 0 ? "ascending" : "descending";
      order = { place, sign, numeric: !header.classList.contains("t") };
      update();
    };
  });
  body.onclick = ({ target }) => {
    const row = target.closest("[data-asset]");
    if (row && (target.closest("a") || getSelection().isCollapsed)) openChart(row);
  };
  if (listing.matches(".filtered")) {
    listing.prepend(filter);
    for (const { root } of followers) filters.push(root.insertBefore(filterBox("Filter charts"), root.firstChild));
  }
  for (const box of filters) {
    box.oninput = () => {
      for (const other of filters) if (other !== box) other.value = box.value;
      update();
    };
  }
  listing.classList.toggle("long", total > 30);
  say(limit, total);
}

document.querySelectorAll(".listing").forEach(enliven);
document.querySelector("h1").after(button("Print", () => print()));
main.onkeydown = (event) => {
  if (event.target.role === "button" && ["Enter", " "].includes(event.key)) {
    event.preventDefault();
    event.target.click();
  }
};
