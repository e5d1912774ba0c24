// The answer distribution of the items that are listed.

import { h, number, percent } from "./dom.js";

export function charts(all) {
  return all.map(({ title, total, bars, more }) => {
    const longest = Math.max(1, ...bars.map(({ count }) => count));
    const isOffered = bars[0].of !== null;
    const row = ({ label, count, of }) => h("tr", {},
      h("td", { title: label }, h("div", { class: "bar", style: { width: `${(100 * count) / longest}%` } }), label),
      h("td", {}, isOffered ? `${number(count)} / ${number(of)}` : percent(count / total)));
    return h("table", { class: "chart", "aria-label": title },
      h("tr", {}, h("th", {}, title), h("th", {}, isOffered ? "right / offered" : "share")),
      bars.map(row),
      more > 0 && h("tr", {}, h("td", { colspan: 2 }, h("small", {}, `${number(more)} more. Filter to see them.`))));
  });
}
