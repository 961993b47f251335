// Draws the page's Vega-Lite charts, and offers each as an image and as a table.
import { createElement, enhanceTable } from "./tables.js";

function loadScript(name) {
  const src = new URL(`vendor/${name}.min.js`, import.meta.url);
  return new Promise((onload) => document.head.append(createElement("script", { src, onload })));
}

function findLargestData(spec) {
  const subspecs = [spec.layer, spec.vconcat, spec.hconcat, spec.spec && [spec.spec]].flatMap((children) => children ?? []);
  return [spec.data?.values ?? [], ...subspecs.map(findLargestData)].reduce((a, b) => (b.length > a.length ? b : a));
}

function createDataTable(spec) {
  const details = createElement("details", {}, createElement("summary", {}, "As a table"));
  const fillTable = () => {
    const values = findLargestData(spec);
    const fields = Object.keys(values[0] ?? {});
    const createRow = (name, cells) => createElement("tr", {}, ...cells.map((cell) => createElement(name, {}, String(cell ?? ""))));
    const body = createElement("tbody");
    for (const value of values) body.append(createRow("td", fields.map((field) => value[field])));
    const table = createElement("table", {}, createElement("thead", {}, createRow("th", fields)), body);
    details.append(table);
    enhanceTable(table);
  };
  details.addEventListener("toggle", fillTable, { once: true });
  return details;
}

function createDownloadButton(view, format) {
  const onclick = async () => createElement("a", { href: await view.toImageURL(format, format === "png" ? 3 : 1), download: `figure.${format}` }).click();
  return createElement("button", { className: "link", onclick }, `Download as ${format.toUpperCase()}`);
}

export async function drawCharts(charts) {
  for (const name of window.vegaEmbed ? [] : ["vega", "vega-lite", "vega-embed"]) await loadScript(name);
  // The content security policy allows neither compiled expressions nor injected styles.
  const options = { ast: true, renderer: "svg", actions: false, defaultStyle: false, tooltip: { disableDefaultStyle: true } };
  for (const chart of charts) {
    const { view } = await vegaEmbed(chart, JSON.parse(chart.dataset.chart), options);
    chart.tabIndex = 0;
    const hint = chart.dataset.chart.includes("chosen_series") ? ["Click the legend to choose series."] : [];
    chart.after(createElement("p", { className: "quiet chart-actions" }, createDownloadButton(view, "svg"), createDownloadButton(view, "png"), ...hint));
    if (!chart.parentElement.querySelector("details")) chart.parentElement.append(createDataTable(JSON.parse(chart.dataset.chart)));
  }
}
