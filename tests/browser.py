"""Opens reports in headless Chromium."""

import json
import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

FLAGS = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update "
    "disable-sync disable-dev-shm-usage window-size=1280,1000"
)


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in FLAGS.split() + ["no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(f"--{flag}")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        self.url = None

    def open(self, path):
        self.driver.get("about:blank")
        self.complaints()
        self.url = path.as_uri()
        self.driver.get(self.url)

    def complaints(self):
        """What went to the console, and every request but for the page itself, since the last call."""
        events = [json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance")]
        urls = [e["params"]["request"]["url"] for e in events if e["method"] == "Network.requestWillBeSent"]
        requests = [url for url in urls if url != self.url and not url.startswith("data:")]
        return [entry["message"] for entry in self.driver.get_log("browser")] + requests

    def value(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.textContent)")

    def click(self, label, within="main"):
        buttons = self.find(within).find_elements("xpath", f".//button[starts-with(., '{label}')]")
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", buttons[0])
        buttons[0].click()

    def prefer(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
