import { drawCharts } from "./charts.js";
import { createElement, enhanceTable } from "./tables.js";

let hasUnsavedInput = false;
const editedForms = new Set();
document.addEventListener("input", ({ target }) => {
  hasUnsavedInput = true;
  if (target.form?.getAttribute("method") === "post" && target.type !== "password") editedForms.add(target.form);
});

// A button outside a form acts on what was last saved, so the browser asks before it discards that form's edits.
function confirmDiscardingEdits(submittedForm) {
  const discardsEdits = [...editedForms].some((form) => form !== submittedForm && form.isConnected);
  window.onbeforeunload = discardsEdits ? (event) => event.preventDefault() : null;
}
document.addEventListener("submit", ({ target }) => confirmDiscardingEdits(target));
document.addEventListener("click", ({ target }) => target.matches("a.button:not(.secondary)") && confirmDiscardingEdits());

// Polls the job that `notice` names, and refreshes the page when the job ends.
async function pollJob(notice) {
  const response = await fetch(notice.dataset.poll, { headers: { "HX-Request": "true" } }).catch(() => null);
  // A server error or a truncated body says nothing about the job, so polling continues.
  const job = response?.ok ? await response.json().catch(() => null) : response?.status < 500 && { pending: false };
  if (job) {
    if (!job.pending) return refreshPage(notice);
    if (job.progress) notice.querySelector("progress").value = job.progress;
  }
  setTimeout(pollJob, Math.min(250 + performance.now() / 20, 3000), notice);
}

async function refreshPage(notice) {
  const response = hasUnsavedInput ? null : await fetch(location.href).catch(() => null);
  const newDocument = response?.ok && !response.redirected && new DOMParser().parseFromString(await response.text(), "text/html");
  if (!newDocument || hasUnsavedInput) {
    // Refreshing would discard the input, so offer a link.
    notice.removeAttribute("data-poll");
    return notice.replaceChildren("The job has ended. ", createElement("a", { href: location.pathname + location.search }, "Show the result"));
  }
  newDocument.querySelector("main").prepend(...document.querySelectorAll("[data-message]"));
  for (const selector of ["header", "main"]) document.querySelector(selector).replaceWith(newDocument.querySelector(selector));
  initializePage();
}

function initializePage() {
  const jobNotice = document.querySelector("[data-poll]");
  if (jobNotice) pollJob(jobNotice);
  const charts = document.querySelectorAll("[data-chart]");
  if (charts.length) drawCharts(charts);
  document.querySelectorAll("table").forEach(enhanceTable);
}

initializePage();
document.querySelector(".errorlist")?.scrollIntoView({ block: "center" });
