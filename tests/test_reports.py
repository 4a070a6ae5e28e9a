"""A report in Chromium, with no network."""

import pytest
from agent import agent
from selenium.webdriver.common.by import By


@pytest.mark.parametrize("width", [500, 1500])
def test_a_report_fits_the_window_and_needs_no_other_file(tmp_path, browser, width):
    report = tmp_path / "report.html"
    agent("compare", "pid", "lqr", "--episodes", 20, "--set=env.start_noise=1", "--report", report)
    browser.set_window_size(width, 800)
    browser.get(report.as_uri())

    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []
    assert browser.execute_script("const page = document.documentElement; return page.scrollWidth <= page.clientWidth")
    charts = [chart for chart in browser.find_elements(By.TAG_NAME, "svg") if chart.is_displayed()]
    assert charts and all(chart.size["width"] >= 300 for chart in charts)
    assert "(m)" in "".join(chart.get_attribute("textContent") for chart in charts)
