// The answer distribution of the items that are listed.

import { h, number, percent } from "./dom.js";

export function charts(all) {
  return all.map(({ title, total, bars, more }) => {
    const longest = Math.max(1, ...bars.map(({ count }) => count));
    const isOffered = bars[0].of !== null;
    return h("table", { class: "chart", "aria-label": title },
      h("colgroup", {}, h("col"), h("col"), h("col")),
      h("tr", {}, h("th", { colspan: 2 }, title), h("th", {}, isOffered ? "right / offered" : "share")),
      bars.map(({ label, count, of }) => h("tr", {},
        h("td", { title: label }, label),
        h("td", {}, h("div", { class: "bar", style: { width: `${(100 * count) / longest}%` } })),
        h("td", {}, isOffered ? `${number(count)} / ${number(of)}` : percent(count / total)))),
      more > 0 && h("tr", {}, h("td", { colspan: 3 }, h("small", {}, `${number(more)} more. Filter to see them.`))));
  });
}
