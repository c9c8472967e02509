// Conveniences only: every page also works without them.
const root = document.documentElement;
const byId = (id) => document.getElementById(id);
root.classList.add("scripted");
addEventListener("submit", () => root.classList.add("busy"));

// After Back, a browser may show a page as it was left. A file that stayed chosen could not be
// chosen again, and the settings would miss the run that has begun since.
addEventListener("pageshow", ({ persisted }) => {
  root.classList.remove("busy");
  byId("upload")?.reset();
  if (persisted && !byId("upload")) location.reload();
});

addEventListener("DOMContentLoaded", () => {
  byId("upload")?.addEventListener("change", ({ target }) => target.files.length && target.form.requestSubmit());
  if (byId("settings")) keepFresh(byId("settings"));
  followRuns();
});

// Files may be dropped anywhere. A browser would otherwise leave the page to open them.
for (const kind of ["dragover", "dragleave", "drop"]) {
  addEventListener(kind, (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    root.classList.toggle("over", kind === "dragover");
    const input = event.target.type === "file" ? event.target : document.querySelector("input[name=table]");
    if (kind !== "drop" || !input) return;
    input.files = event.dataTransfer.files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
  });
}

// Sends each change of the settings, and shows its effect without loading the page again.
function keepFresh(form) {
  const status = byId("status");
  let timer, sending = false, changes = 0, left = false;

  // What the server does not have yet is kept with this tab's history, so a reload loses nothing.
  const valueOf = (control) => (["checkbox", "radio"].includes(control.type) ? "checked" : "value");
  function remember({ target }) {
    changes += 1;
    if (!target.id || target.type === "file") return;
    const unsent = { ...history.state, [target.id]: target[valueOf(target)] };
    try { history.replaceState(unsent, ""); } catch { /* Some browsers limit how often. */ }
  }

  function later(delay) {
    clearTimeout(timer);
    timer = setTimeout(send, delay);
    form.ariaBusy = "true";
  }

  async function send() {
    if (left) return;
    if (sending) return later(50);
    const sent = changes, body = new FormData(form);
    sending = true;
    status.textContent = "Reading…";
    const page = await fetch(form.action, { method: "POST", body })
      .then(async (answer) => new DOMParser().parseFromString(await answer.text(), "text/html"))
      .catch(() => null);
    sending = false;
    if (left) return;
    if (!page?.getElementById("settings")) {
      status.textContent = page?.querySelector(".error")?.textContent ?? "The page cannot reach wearcast. Is it still running?";
    } else if (sent !== changes) {
      return later(300);  // The answer is out of date already.
    } else {
      status.textContent = "";
      history.replaceState(null, "");
      show(page);
    }
    form.ariaBusy = null;
  }

  function show(page) {
    const active = document.activeElement, top = active.getBoundingClientRect().top;
    const question = document.querySelector(".error")?.textContent;
    for (const part of document.querySelectorAll("[data-live]")) update(part, page.getElementById(part.id));
    const focused = active.isConnected ? active : byId(active.id);
    if (focused && focused !== document.body) {
      focused.focus({ preventScroll: true });
      scrollBy(0, focused.getBoundingClientRect().top - top);
    }
    if (document.querySelector(".error")?.textContent !== question && !focused?.matches("[name=job]")) showQuestion();
    followRuns();
  }

  form.addEventListener("input", remember);
  form.addEventListener("change", ({ target }) => {
    changes += 1;
    later(target.type === "file" ? 0 : 250);
  });
  form.addEventListener("submit", () => {
    left = true;
    history.replaceState(null, "");
  });

  for (const [id, value] of Object.entries(history.state ?? {})) {
    const control = byId(id);
    if (control) control[valueOf(control)] = value;
    later(0);
  }
  showQuestion();
}

// Makes an element like another, and keeps the nodes that can stay, so that an open menu or
// file dialog still belongs to the page.
function update(old, fresh) {
  if (old.isEqualNode(fresh) && !old.querySelector?.("input, select") && !old.matches?.("input, select")) return;
  if (old.nodeName !== fresh.nodeName || !old.attributes || old.id !== fresh.id) return old.replaceWith(fresh);
  const { value, checked } = fresh;
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const parts = [...fresh.childNodes];
  for (const part of [...old.childNodes].slice(parts.length)) part.remove();
  parts.forEach((part, at) => (old.childNodes[at] ? update(old.childNodes[at], part) : old.append(part)));
  if (old.matches("input, select") && old.value !== value) old.value = value;
  if (old.type === "checkbox") old.checked = checked;
}

function showQuestion() {
  const message = document.querySelector(".error");
  (message?.closest(".field") ?? message)?.scrollIntoView({ block: "center" });
}

const followed = new Set();
function followRuns() {
  for (const { dataset } of document.querySelectorAll("[data-follows]")) {
    if (!followed.has(dataset.follows)) follow(dataset.follows);
    followed.add(dataset.follows);
  }
}

// The server holds each request until the run ends, or for a moment.
async function follow(address) {
  const answer = await fetch(address).catch(() => null);
  const run = answer?.ok ? await answer.json() : null;
  const shown = document.querySelector(`[data-follows="${address}"]`);
  if (!shown) return;
  if (!answer) return setTimeout(follow, 2000, address);
  if (run?.state !== "working") return shown.matches("progress") ? location.reload() : shown.replaceChildren(run?.state ?? "deleted");
  if (shown.matches("progress")) {
    byId("stage").textContent = run.stage;
    if (run.total) shown.value = run.done / run.total;
    else shown.removeAttribute("value");
  }
  follow(address);
}
