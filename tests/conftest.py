import shutil

import pytest
from selenium import webdriver


@pytest.fixture
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location, options.accept_insecure_certs = shutil.which("chromium"), True
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for flag in (
        "headless",
        "no-sandbox",
        "window-size=1500,800",
        "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        yield browser
