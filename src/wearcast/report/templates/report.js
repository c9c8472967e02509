// Sorts and filters each table. Only a page of rows is in view; the rest wait, some packed.
const collator = new Intl.Collator(undefined, { numeric: true });

function sortKey(text, numeric) {
  if (text === "" || text === "–") return null;
  if (!numeric) return text;
  if (text === "reached") return -Number.MAX_VALUE;
  if (/^(beyond|inf)/.test(text)) return Number.MAX_VALUE;
  if (/^\d{4}-\d\d-\d\d/.test(text)) return Date.parse(text.replace(" ", "T"));
  const number = parseFloat(text.replace(/[,<>]/g, ""));
  return Number.isNaN(number) ? null : number;
}

function compare(a, b, sign) {
  if (a === null || b === null) return (a === null) - (b === null);
  return sign * (typeof a === "string" ? collator.compare(a, b) : a - b);
}

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const body = document.createElement("tbody");
  body.innerHTML = await new Response(stream).text();
  return [...body.rows];
}

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

function enliven(listing) {
  const table = listing.querySelector("table"), body = table.tBodies[0];
  const total = Number(listing.dataset.count), page = body.rows.length;
  const filter = element("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter rows" });
  const more = element("button", { textContent: "Show more" }), status = element("span");
  let loading, order, limit = page;

  async function load() {
    const rows = [...table.querySelectorAll("tbody tr")], { packed } = listing.dataset;
    const all = packed ? rows.concat(await unpack(packed)) : rows;
    return all.map((row) => ({ row, cells: Array.from(row.cells, (cell) => cell.textContent) }));
  }

  function report(shown, matching) {
    const [a, b, c] = [shown, matching, total].map((count) => count.toLocaleString("en"));
    status.textContent = (shown < matching ? `The first ${a} of ${b} rows. ` : "")
      + (matching < total ? `${b} of ${c} rows match "${filter.value}". ` : "");
    more.hidden = shown === matching;
  }

  async function update() {
    const all = await (loading ??= load()), wanted = filter.value.trim().toLowerCase();
    const rows = all.filter(({ cells }) => cells.join(" ").toLowerCase().includes(wanted));
    if (order) {
      for (const one of rows) one.key = sortKey(one.cells[order.place], order.numeric);
      rows.sort((a, b) => compare(a.key, b.key, order.sign));
    }
    body.replaceChildren();
    for (const { row } of rows.slice(0, limit)) body.append(row);
    report(body.rows.length, rows.length);
  }

  const headers = [...table.tHead.rows[0].cells];
  headers.forEach((header, place) => {
    header.replaceChildren(element("button", { textContent: header.textContent }));
    header.onclick = () => {
      const sign = header.ariaSort === "ascending" ? -1 : 1;
      for (const other of headers) other.ariaSort = null;
      header.ariaSort = sign > 0 ? "ascending" : "descending";
      order = { place, sign, numeric: !header.classList.contains("t") };
      update();
    };
  });
  filter.oninput = update;
  more.onclick = () => { limit *= 5; update(); };
  if (listing.classList.contains("filtered")) listing.prepend(filter);
  listing.classList.toggle("long", total > 30);
  listing.appendChild(element("p", { className: "aside" })).append(status, more);
  report(page, total);
}

document.querySelectorAll(".listing").forEach(enliven);
