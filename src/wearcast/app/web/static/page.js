// Conveniences only: every page also works without them.
const root = document.documentElement;
root.classList.add("scripted");
addEventListener("submit", () => root.classList.add("busy"));
addEventListener("pageshow", () => root.classList.remove("busy"));

// Choices that change how the file is read are sent at once.
addEventListener("change", ({ target }) => {
  if (!("sends" in target.dataset) || (target.type === "file" && !target.files.length)) return;
  sessionStorage.setItem("place", JSON.stringify([scrollY, target.id, !!document.querySelector("details[open]")]));
  root.classList.add("busy");
  target.form.submit();
});

// The page that comes back opens where the user was.
addEventListener("DOMContentLoaded", () => {
  const [height, id, open] = JSON.parse(sessionStorage.getItem("place")) ?? [];
  sessionStorage.removeItem("place");
  const control = document.getElementById(id);
  if (control) {
    document.querySelector("details")?.toggleAttribute("open", open);
    scrollTo(0, height);
    control.focus({ preventScroll: true });
  }
  document.querySelector(".error")?.scrollIntoView({ block: "nearest" });
});

for (const kind of ["dragover", "dragleave", "drop"]) {
  addEventListener(kind, ({ target }) => target.closest?.(".drop")?.classList.toggle("over", kind === "dragover"));
}

async function follow(bar) {
  const response = await fetch(bar.dataset.follows).catch(() => null);
  const run = response?.ok ? await response.json() : {};
  if (run.state !== "working") return location.reload();
  document.getElementById("stage").textContent = run.stage;
  if (run.total) bar.value = run.done / run.total;
  else bar.removeAttribute("value");
  setTimeout(follow, 300, bar);
}
addEventListener("DOMContentLoaded", () => document.querySelectorAll("[data-follows]").forEach(follow));
