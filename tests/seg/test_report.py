from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from tests.seg.fakes import own_build, pixels, score, stripes
from tests.support import system_program

MARKUP = "</td><script>document.title = 'ran'</script> $\\frac$ {{ 7 * 7 }}"


def test_the_report_in_a_browser():
    built = own_build({"a": stripes([0, 1, 1, 2])}, ["=1+1", MARKUP, "c"], ("images", "ir"))
    files = {"rgb/a": stripes([0, 1, 1, 0]), "ir/a": stripes([0, 2, 1, 2]), "stray": stripes([0])}
    score(files, out="run", name=MARKUP, report=True)
    chromium = system_program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        complaints = []
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(Path("run/report.html").resolve().as_uri())

        assert page.title() == f"{MARKUP} on out" and not page.locator("script").count()
        assert "58.33%" in page.inner_text("#miou") and "33.33%" in page.inner_text("#msriq")
        row = page.locator("#table-miou tr").nth(1).locator("th, td").all_inner_texts()
        assert row == [MARKUP, "50.00", "66.67", "58.33"]
        assert "-16.67" in page.inner_text("#table-gaps") and "stray" in page.inner_text(
            ".warnings"
        )
        widths = page.locator("img").evaluate_all("all => all.map(image => image.naturalWidth)")
        assert len(widths) == 2 + 3 * 3 and all(widths) and not complaints
        page.set_viewport_size({"width": 400, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 400

    assert "'=1+1" in Path("run/tables/classes_own.csv").read_text()
    same, rgb_right, _, ir_right = pixels(f"run/disagreement/{built.item().asset}.png")[0, ::8]
    assert np.ptp(same) == 0 and (rgb_right.argmax(), ir_right.argmax()) == (2, 0)
