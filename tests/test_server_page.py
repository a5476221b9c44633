"""The server's page of jobs, in a real browser."""

import os
import shutil

import pytest
from servers import gmql_server, wait_until
from test_gmql import store
from test_server import COPY, add_user, start_endless

from gorpy import gmql
from gorpy.errors import ParsingError

# Holds back the reply to the next request whose path ends so, as a slow network would, until release() is called.
HOLD_REPLY = """
const [ending, status] = arguments, realFetch = window.fetch;
window.release = null;
window.fetch = async (path, options) => {
  if (!path.endsWith(ending)) return realFetch(path, options);
  window.fetch = realFetch;
  const real = await realFetch(path, options);
  const body = status === 200 ? await real.text() : JSON.stringify({ error: "about anns_job" });
  await new Promise((resolve) => (window.release = resolve));
  return new Response(body, { status });
};
"""
# Lets it arrive, and gives every text that the page has had since, however briefly.
RELEASE_REPLY = """
const done = arguments[0], seen = [];
const observer = new MutationObserver(() => seen.push(document.body.textContent));
observer.observe(document.body, { childList: true, subtree: true });
window.release();
setTimeout(() => done(seen.join() + document.body.textContent), 300);
"""


class Page:
    def __init__(self, driver):
        self.driver = driver

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def wait_for(self, text, selector="body"):
        wait_until(lambda: text in self.find(selector).text)

    def log_in(self, name, password="secret"):
        wait_until(self.find("form").is_displayed)
        for field, text in (("username", name), ("password", password)):
            self.find(f"[name={field}]").clear()
            self.find(f"[name={field}]").send_keys(text)
        self.find("form button").click()

    def hold_reply(self, ending, status=200):
        self.driver.execute_script(HOLD_REPLY, ending, status)

    def wait_until_held(self):
        wait_until(lambda: self.driver.execute_script("return Boolean(window.release)"))

    def release_reply(self):
        return self.driver.execute_async_script(RELEASE_REPLY)


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("chromium and chromedriver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync"
    if os.geteuid() == 0:
        flags += " no-sandbox"
    for flag in [*flags.split(), f"user-data-dir={tmp_path_factory.mktemp('profile')}"]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """A server on which ann and bob have each run a job."""
    root = tmp_path_factory.mktemp("root")
    store(root / "public/shared", "a=1; 1-5")
    with gmql_server(root) as (url, _):
        for name in ("ann", "bob", "eve"):
            add_user(root, name)
        for name in ("ann", "bob"):
            with gmql.Server(url, name, "secret") as server:
                server.wait(server.run(COPY.format("public.shared").replace("out", f"{name}s_job"), f"{name}s_job"))
        yield url


@pytest.fixture
def page(driver, url):
    driver.get(url)
    driver.execute_script("sessionStorage.clear()")
    driver.refresh()
    return Page(driver)


@pytest.mark.parametrize(("ending", "status"), [("jobs", 200), ("/log", 200), ("jobs", 500), ("jobs", 401)])
@pytest.mark.parametrize("is_bob_there", [False, True])
def test_a_reply_that_arrives_after_logging_out_is_dropped(page, ending, status, is_bob_there):
    page.log_in("ann")
    page.wait_for("anns_job")
    page.find(".log").click()
    page.wait_for("anns_job has 1 sample", "#log")
    page.hold_reply(ending, status)
    page.wait_until_held()
    page.find("#logout").click()
    wait_until(page.find("form").is_displayed)
    if not is_bob_there:
        assert "anns_job" not in page.release_reply()
    page.log_in("bob")
    page.wait_for("bobs_job")
    if is_bob_there:
        assert "anns_job" not in page.release_reply()
    assert page.find("#user").text == "bob" and "anns_job" not in page.driver.page_source


def test_a_late_login_does_not_take_the_place_of_the_next(page):
    page.hold_reply("login")
    page.log_in("ann")
    page.wait_until_held()
    page.log_in("bob")
    page.wait_for("bobs_job")
    assert "anns_job" not in page.release_reply() and page.find("#user").text == "bob"


def test_logging_out_clears_the_page_at_once_and_ends_the_login(page):
    page.log_in("ann")
    page.wait_for("anns_job")
    token = page.driver.execute_script("return sessionStorage.token")
    page.hold_reply("logout")
    page.find("#logout").click()
    page.wait_until_held()
    assert "anns_job" not in page.driver.page_source
    asking = "fetch('jobs', {headers: {'X-Auth-Token': arguments[0]}}).then((reply) => arguments[1](reply.status))"
    assert page.driver.execute_async_script(asking, token) == 401


def test_the_page_shows_names_as_text(page, url):
    names = ["<script>document.title='x'", "<img src=x onerror=document.title='x'>"]
    with gmql.Server(url, "eve", "secret") as server:
        server.wait(server.run(f'A = SELECT() public.shared; MATERIALIZE A INTO "{names[1]}";', names[0]))
        with pytest.raises(ParsingError):
            server.run("A = SELECT() '<script>alert(1)</script>';", "bad")
        endless = start_endless(server)
        page.log_in("eve", "wrong")
        page.wait_for("is wrong")
        assert names[0] not in page.find("body").text
        page.log_in("eve")
        page.wait_for("RUNNING")
        page.find("tbody tr:last-child .log").click()
        page.wait_for(f"{names[1]} has 1 sample", "#log")
        assert all(name in page.find("tbody").text for name in [*names, "<script>alert(1)</script>"])
        assert page.driver.title == "GMQL jobs"
        assert not page.driver.find_elements("css selector", "body script, body img")
        page.find(".stop").click()
        page.wait_for("EXEC_STOPPED", "tbody")
        assert server.trace(endless).status == "EXEC_STOPPED"
