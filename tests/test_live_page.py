"""The live page in Chromium, and the metrics in Prometheus's own parser."""

import sys
import time

import pytest
from lab import Host, Server, eventually
from prometheus_client.parser import text_string_to_metric_families
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

TRAINER = """
import auv_gym, gymnasium, sys, time
env = gymnasium.make_vec(sys.argv[1], num_envs=int(sys.argv[2]))
env.reset(seed=0)
while True:
    env.step(env.action_space.sample())
    time.sleep(0.02)
"""


@pytest.fixture
def server(tmp_path):
    with Host() as host:
        yield Server(host, tmp_path, "--live")


def train(server, env_id, num_envs):
    pools = server.pools()
    trainer = server.host.start(sys.executable, "-c", TRAINER, env_id, num_envs, env=server.env)
    eventually(lambda: server.pools() > pools and f'"{env_id}"' in server.get("/pools"))
    return trainer


def test_the_page_lists_the_pools_and_draws_the_chosen_environment(server, browser, tmp_path):
    def text(selector):
        return browser.execute_script("return document.querySelector(arguments[0])?.textContent ?? ''", selector)

    def requests():
        return browser.execute_script("return performance.getEntriesByType('resource').map(entry => entry.name)")

    def moves():
        before = eventually(lambda: text("#frame svg"))
        return eventually(lambda: text("#frame svg") != before)

    browser.get(f"https://viewer:wrong@{server.address}/")
    assert not browser.find_elements(By.ID, "pools")
    browser.get_log("browser")
    browser.get(f"https://viewer:{server.token}@{server.address}/")
    browser.execute_script("performance.setResourceTimingBufferSize(100000)")
    eventually(lambda: "No pool is open" in text("#summary"))

    train(server, "AuvDepth-v0", 3)
    sonar = train(server, "AuvSonar-v0", 1200)
    eventually(lambda: "2 pools, 1,203 environments" in text("#summary"))
    # At most 50 steps of 3 environments in a second.
    eventually(lambda: 0 < int(text("#pools td:nth-child(4)").replace(",", "")) <= 160)
    assert moves() and "AuvDepth-v0" in text("#title") and "depth" in text("#frame")
    browser.save_screenshot(tmp_path / "depth.png")

    browser.find_elements(By.CSS_SELECTOR, "#pools tr")[1].click()
    eventually(lambda: "AuvSonar-v0" in text("#title"))
    browser.find_element(By.ID, "env").send_keys(Keys.CONTROL, "a", Keys.NULL, "1199")
    eventually(lambda: requests()[-1].endswith("/1199.svg"))
    assert moves()
    browser.find_element(By.ID, "pause").click()
    time.sleep(1)
    held = text("#frame")
    time.sleep(1)
    assert text("#frame") == held
    browser.save_screenshot(tmp_path / "sonar.png")
    browser.find_element(By.ID, "pause").click()

    assert all(server.address in request for request in requests())
    # A pool may be listed before its first reset, and its frame is then a 409.
    assert not [entry for entry in browser.get_log("browser") if "409" not in entry["message"]]

    sonar.kill()
    eventually(lambda: "is closed" in text("#problem") and "1 pool, 3 environments" in text("#summary"))
    server.stop()
    eventually(lambda: "does not answer" in text("#summary"))


def test_prometheus_reads_the_metrics(server):
    train(server, "AuvSonar-v0", 5)
    eventually(lambda: server.metric("auv_env_steps_total"))
    families = {family.name: family for family in text_string_to_metric_families(server.get("/metrics"))}
    assert (families["auv_environments"].type, families["auv_environments"].samples[0].value) == ("gauge", 5)
    steps = families["auv_env_steps"]
    assert (steps.type, steps.samples[0].labels) == ("counter", {"env_id": "AuvSonar-v0"})
