"""The review page in a browser. All tests share one project, one service and one page's server."""

import csv
import re
import sqlite3
import threading
from contextlib import closing, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import psutil
import pytest
import requests
from playwright.sync_api import expect

from benchmarks.service import serving
from lineage.kinds.find import find_run
from lineage.releases import production, recorded_at
from pairflow.logs.reading import LogReader
from pairflow.logs.retention import FILES
from pairflow.projects.project import create
from pairflow.projects.wiring.lock import require_no_run
from pairflow.review.access import PASSWORD, Access
from pairflow.review.desk import Desk
from pairflow.review.expiry import STEPS
from pairflow.review.routes import make_app
from tests.faqs import save
from tests.servers.conftest import free_port
from tests.servers.prefect_support import background, wait_for
from tests.support import MINILM, ROOT, Project, watched_page
from tests.test_review_parts import ASKED, JIRA, ZENDESK, workbook

RUN, SECRET, CONTACT = "help-faq", "a password for tests", "Write to help@shop.example."
PATIENCE_MS = 300_000
PHONE = {"width": 360, "height": 640}
FORGOT, SHIPPING = "Choose 'Forgot password'", "How much is shipping?"
LONG = "Our book club reads one novel in a month, and then meets to discuss it. " * 9 + "Bring tea."
ZEBRA, NO_ZEBRAS = "Zebra <img src=x onerror=alert(1)> quartz?", "=We keep no <b>zebras</b>."
LICENCE = [
    "How do I renew my driving licence?",
    "my driver's license expires next month, what now",
    "where can I get a new driving permit",
    "Need to extend my licence to drive",
    "what documents are needed for driving licence renewal",
    "is there a fee for renewing a drivers license",
    "Can I renew my licence online?",
    "my driving licence ran out",
    "how long does it take to get a renewed driver's licence",
    "renewal form for a car licence",
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The address of a site of the team's own."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path_factory.mktemp("site"))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def running(tmp_path_factory, site):
    """The tutorial's bookshop, with enough entries for two pages, a long one, and twins."""
    folder = tmp_path_factory.mktemp("shop")
    create(folder / "shop")
    project, log = Project(folder / "shop"), folder / "log"
    header, *rows = csv.reader((ROOT / "sample/faq/help.csv").read_text().splitlines())
    rows[:0] = [[f"{SHIPPING} And on shelf {n}?", f"Shelf {n} is upstairs."] for n in range(32)]
    rows += [["Is there a book club?", LONG], ["Is there a lift?", "Yes, by the stairs."]]
    rows += [["Do you have an elevator?", "Yes by the stairs"]]
    sheet = save(folder / "help.csv", header, rows)
    project.pairflow("add", "help", "--task=faq", "--train", sheet, "--only", "--encoder", MINILM)
    project.set(f"faqs.{RUN}.tune.epochs", 0)
    project.build()
    project.commit()
    project.pairflow("promote", RUN)
    flags = "--rev", "production", "--log", log, "--allow-origin", site, "--contact", CONTACT
    with (
        serving(project.root, RUN, *flags) as (service, _),
        serving(project.root, RUN, "--log", log, program=("pairflow", "review")) as (url, _),
    ):
        yield SimpleNamespace(project=project, sheet=sheet, log=log, service=service, url=url)


@pytest.fixture
def shop(running):
    """Each test starts with an empty log, and with no step or upload."""
    yield running
    ask(running, "the last question")  # so the log has written all that came before
    for file in running.log.glob(FILES):
        file.unlink()
    with closing(sqlite3.connect(running.project / STEPS / "help.sqlite", 60)) as database:
        database.executescript("DELETE FROM steps; DELETE FROM uploads")


@pytest.fixture
def tabs(browser):
    """Opens pages that wait patiently. No script of theirs may fail."""
    opened, failures = [], []

    def open_tab(address, size=None):
        opened.append(page := watched_page(browser))
        page.set_default_timeout(PATIENCE_MS / 5)
        page.on("pageerror", lambda error: failures.append(error))
        page.set_viewport_size(size or {"width": 1280, "height": 720})
        page.goto(address)
        return page

    expect.set_options(timeout=PATIENCE_MS / 5)
    yield open_tab
    expect.set_options(timeout=5000)
    for page in opened:
        assert all(address.startswith("http://127.0.0.1:") for address in page.asked)
        page.close()
    assert not failures


def ask(shop, question):
    [reply] = requests.post(f"{shop.service}/ask", json={"questions": [question]}).json()
    logged = LogReader(shop.log)
    wait_for(lambda: reply["reply_id"] in [r["reply_id"] for r in logged.replies()], "the log")
    return reply


def answer(shop, question):
    [reply] = requests.post(f"{shop.service}/ask", json={"questions": [question]}).json()
    return reply["answers"][0]["answer"] if reply["confident"] else None


def steps(shop):
    return requests.post(f"{shop.url}/changes", json={}).json()["steps"]


def fill_inbox(page, questions):
    """Uploads questions, whose lots are the same each time, unlike those of logged ones."""
    text = "\n".join(["question", *questions]).encode()
    file = {"name": "asked.txt", "mimeType": "text/plain", "buffer": text}
    page.locator("[type=file]").set_input_files(file)
    click(page, re.compile(r"Add \d+ question"))
    says(page, "added to the inbox")
    ready(page)


def ready(page):
    page.locator("body:not([aria-busy]) h1").wait_for()


def press(page, key):
    ready(page)
    page.keyboard.press(key)


def click(within, name):
    within.get_by_role("button", name=name, exact=isinstance(name, str)).first.click()


def says(page, words):
    expect(page.locator("#notice")).to_contain_text(words)


def visit(page, tab):
    page.get_by_role("navigation").get_by_role("link", name=tab).click()
    page.get_by_role("heading", name=tab, level=1).wait_for()


def card(page):
    return page.get_by_label("The questions to label")


def search(page, words):
    with page.expect_response(lambda r: (r.request.post_data_json or {}).get("text") == words):
        page.get_by_role("searchbox").last.fill(words)


def test_users_report_a_wrong_answer_and_a_reviewed_question_returns(shop, tabs):
    def report(button):
        user.get_by_label("Your question").fill(SHIPPING)
        user.keyboard.press("Enter")
        click(user, button)
        user.get_by_text("The team will see that.").wait_for()

    user = tabs(shop.service, PHONE)
    report("This is wrong")
    expect(user.get_by_text(CONTACT)).to_be_visible()
    page = tabs(shop.url)
    for key in "k1":
        expect(card(page)).to_contain_text("marked wrong")
        press(page, key)
        page.get_by_text("Every question has been looked at.").wait_for()
        report("This is wrong")
        page.reload()
    expect(card(page)).to_contain_text("marked wrong since it was reviewed")
    press(page, "s")
    search(page, "I forgot my password")
    page.keyboard.press("Enter")
    says(page, f"“{SHIPPING}” given to “{FORGOT}")

    user.get_by_label("Your question").fill("???")
    user.keyboard.press("Enter")
    user.get_by_text("Nothing fits well.").wait_for()
    expect(user.get_by_text(CONTACT)).to_be_visible()


def test_only_an_allowed_site_can_call_the_service(shop, site, tabs):
    call = """async ([service, questions]) => {
        const [headers, body] = [{"Content-Type": "application/json"}, JSON.stringify({questions})];
        const reply = await fetch(`${service}/ask`, {method: "POST", headers, body});
        return [reply.status, reply.headers.get("Pairflow-Version")];
    }"""
    version = production(shop.project.root, RUN).version
    assert tabs(site).evaluate(call, [shop.service, [SHIPPING]]) == [200, version]
    asking = {"Origin": "https://other.example", "Access-Control-Request-Method": "POST"}
    refused = requests.options(f"{shop.service}/ask", headers=asking)
    assert not refused.ok and "Access-Control-Allow-Origin" not in refused.headers


def test_entries_are_browsed_searched_and_merged_on_purpose(shop, tabs):
    page = tabs(f"{shop.url}/#entries")
    click(page, "Next page")
    page.get_by_text(re.compile(r"51 to 5\d of 5\d")).wait_for()
    expect(page.locator("main")).to_contain_text("Is there a book club?")
    search(page, "how much is shipping")
    expect(page.locator("article").first).to_contain_text("Delivery costs")
    search(page, "xqzt vbnk wrrp")
    page.get_by_text("No entry fits.").wait_for()
    search(page, "Is there a lift?")
    click(page, "Merge")
    page.get_by_role("dialog").locator(".choice").first.wait_for()
    page.keyboard.press("Enter")
    search(page, "Do you have an elevator?")  # so the dialog is still open
    page.keyboard.press("Enter")
    says(page, "“Yes, by the stairs.” is merged into “Yes by the stairs”.")
    assert len(steps(shop)) == 1


def test_typed_text_survives_and_two_tabs_make_one_entry(shop, tabs):
    ask(shop, ZEBRA)
    first, second = tabs(shop.url), tabs(shop.url)
    for page in (first, second):
        expect(card(page)).to_contain_text(ZEBRA)
        press(page, "n")
        page.get_by_label("Answer", exact=True).fill("  ")
        click(page, "Save")
        expect(page.get_by_role("alert")).to_have_text("Write an answer first.")
    first.get_by_label("Answer", exact=True).fill(NO_ZEBRAS)
    for key in ("Escape", "Escape", "Escape", "Control+Enter"):
        first.keyboard.press(key)
    says(first, f"The new entry “{NO_ZEBRAS}” is saved.")
    second.get_by_label("Answer", exact=True).fill("None here.")
    click(second, "Save")
    expect(second.get_by_role("alert")).to_contain_text("has an entry already")
    assert [step["answer"] for step in steps(shop)] == [NO_ZEBRAS]


def test_a_slip_or_a_failed_save_decides_nothing(shop, tabs):
    page = tabs(shop.url)
    fill_inbox(page, [*(f"may I bring my dog to shop {n}" for n in range(8)), *ASKED])
    card(page).get_by_role("checkbox").last.uncheck()
    ticked = card(page).locator(":checked").count()
    page.route("**/decide", lambda route: route.abort(), times=1)
    press(page, "x")
    says(page, "does not answer")
    ready(page)
    assert card(page).locator(":checked").count() == ticked > 1
    # The second click comes 350 ms after the first, or as soon as there is a new card to hit.
    page.evaluate("""() => new Promise((done) => {
        const choice = () => document.querySelector("button.choice"), started = performance.now();
        const again = () => done(choice().click());
        const drawn = () => setTimeout(again, started + 350 - performance.now());
        new MutationObserver((_, observer) => observer.disconnect() ?? drawn())
            .observe(document.querySelector("main"), {childList: true});
        choice().click();
    })""")
    says(page, f"{ticked} questions given to")
    ready(page)
    assert [len(step["questions"]) for step in steps(shop)] == [ticked]
    view, notice = (page.locator(part).bounding_box() for part in ("#view", "#notice"))
    assert view["y"] + view["height"] <= notice["y"] + 1


def test_on_a_phone_a_long_answer_can_be_read_and_the_next_question_is_in_view(shop, tabs):
    page = tabs(shop.url, PHONE)
    fill_inbox(page, [f"{when} does your book club meet" for when in ("when", "where")] * 9)
    click(card(page), "Read the whole answer")
    expect(card(page)).to_contain_text("Bring tea.")
    click(card(page), "Skip")
    says(page, "Skipped")
    ready(page)
    expect(card(page).locator(".question").first).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.getElementById('view').scrollWidth") <= PHONE["width"]


def test_a_name_is_taken_out_and_a_question_is_relabelled(shop, tabs):
    ask(shop, "I am Ann Lee and lost my login")
    page, text = tabs(shop.url), "I lost my login"
    click(card(page), re.compile("^Edit"))
    page.get_by_label("The question", exact=True).fill(text)
    page.keyboard.press("Enter")
    press(page, "x")
    page.get_by_text("Every question has been looked at.").wait_for()
    assert b"Ann" not in (shop.project / STEPS / "help.sqlite").read_bytes()

    visit(page, "Ask")
    page.get_by_label("Your question").fill(text)
    page.keyboard.press("Enter")
    click(page, "Another entry")
    search(page, "Is there a lift?")
    page.keyboard.press("Enter")
    says(page, "given to “Yes, by the stairs.”")
    page.goto(f"{shop.url}/#decided")
    latest = page.locator("article").first
    expect(latest).to_contain_text(f"{text}→ Yes, by the stairs.")
    click(latest, "Unanswerable")
    expect(latest).to_contain_text("Marked as unanswerable")


def test_an_export_is_previewed_added_once_and_undone(shop, tabs, tmp_path):
    def choose(path):
        ready(page)
        page.locator("[type=file]").set_input_files(path)
        return page.get_by_label("Preview").get_by_role("listitem")

    page = tabs(shop.url)
    (jira := tmp_path / "jira.csv").write_text(JIRA)
    (zendesk := tmp_path / "zendesk.csv").write_text(ZENDESK)
    expect(choose(jira)).to_have_text(ASKED)
    click(page, "Add 3 questions")
    page.get_by_text("3 questions wait").wait_for()
    assert b"Ann Lee" not in (shop.project / STEPS / "help.sqlite").read_bytes()
    for path in (jira, zendesk):
        listed = choose(path)
        page.get_by_text("All of these were uploaded before.").wait_for()
        page.get_by_label("The column with the questions").select_option(index=2)
        expect(listed.first).to_contain_text("Ann")
        click(page, "Cancel")
    sheets = {month: [["Id", "Subject"], [1, f"Open in {month}?"]] for month in ("May", "June")}
    listed = choose(workbook(tmp_path / "two.xlsx", sheets))
    page.get_by_role("dialog").get_by_role("combobox").first.select_option("June")
    expect(listed).to_have_text(["Open in June?"])
    click(page, "Add 1 question")
    page.get_by_text("4 questions wait").wait_for()
    click(page.locator("article", has_text="jira.csv"), "Undo this upload")
    page.get_by_text("1 question waits").wait_for()


def test_problems_shows_a_missing_topic_twins_and_what_users_mix_up(shop, tabs):
    reply = ask(shop, "Is there a book club?")
    lift = ask(shop, "Is there a lift?")["answers"][0]["id"]
    requests.post(f"{shop.service}/feedback", json={"reply_id": reply["reply_id"], "id": lift})
    page = tabs(shop.url)
    fill_inbox(page, [*LICENCE, "may I bring my dog", "who won the cup"])
    visit(page, "Problems")
    topic = page.get_by_label("Topics with no entry").locator("article").first
    listed = {*topic.locator("li").all_text_contents()}
    assert len(listed) >= 7 and listed <= {*LICENCE}
    pairs = page.get_by_label("Entries that are taken for each other").locator("article")
    expect(pairs.first).to_contain_text(re.compile("the same answer.*lift.*elevator"))
    expect(pairs.filter(has_text="Users reported it 1 time")).to_contain_text("Bring tea.")
    click(topic, "New entry")
    page.get_by_label("Answer", exact=True).fill("Ask the town hall.")
    click(page, "Save")
    expect(page.get_by_label("Topics with no entry")).not_to_contain_text(min(listed))


@contextmanager
def own_page(shop, *flags, password=""):
    """Starts another server for the page, which ends at Ctrl+C."""
    command = "pairflow", "review", RUN, "--log", shop.log, "--port", str(port := free_port())
    output, url = shop.log.with_name("review.txt"), f"http://127.0.0.1:{port}"
    with background(shop.project, *command, *flags, log=output, env={PASSWORD: password}) as server:
        wait_for(lambda: requests.get(url).status_code, "the page")
        sockets = server.net_connections()
        assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
        yield url
    assert "Traceback" not in output.read_text() and SECRET not in output.read_text()


def sign_in(page, password=SECRET):
    page.get_by_label("Your name").fill("Ann")
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


def test_other_sites_are_refused_and_a_proxy_names_the_user(shop, tabs):
    skip, public = {"kind": "skip", "questions": ["Why?"], "by": "Eve"}, "https://review.example"
    for headers in ({"Origin": "https://a.example"}, {"Host": "a.example"}):
        assert requests.post(f"{shop.url}/decide", json=skip, headers=headers).status_code == 403
    assert requests.post(f"{shop.url}/decide", data="{}").status_code == 415
    with own_page(shop, "--public-url", public, "--user-header", "X-User") as url:
        proxied = {"Host": "review.example", "Origin": public, "X-User": "Zoë".encode()}
        tried = [proxied | {"X-User": ""}, proxied | {"Host": "a.example"}, proxied]
        replies = [requests.post(f"{url}/decide", json=skip, headers=sent) for sent in tried]
        assert [reply.status_code for reply in replies] == [403, 403, 200]
    expect(tabs(f"{shop.url}/#changes").locator("article")).to_contain_text("Skipped by Zoë")


def test_with_a_password_only_the_login_answers(shop, tabs):
    app = make_app(Desk(shop.project.root, RUN, None), Access(SECRET))
    routes = [(method, route.path) for route in app.routes for method in route.methods]
    assert len(routes) > 30
    with own_page(shop, password=SECRET) as url:
        for method, path in (*routes, ("HEAD", "/style.css"), ("GET", "/openapi.json")):
            reply = requests.request(method, url + path, json={}, allow_redirects=False)
            assert path == "/login" or reply.status_code == (303 if path == "/" else 401), path
        page = tabs(url, PHONE)
        sign_in(page, "not the password")
        page.get_by_text("That is not the password.").wait_for()
        sign_in(page)
        page.get_by_text("Signed in as Ann.").wait_for()
        cookies = {cookie["name"]: cookie["value"] for cookie in page.context.cookies()}
        click(page, "Sign out")
        page.get_by_label("Password").wait_for()
        assert requests.post(f"{url}/about", json={}, cookies=cookies).status_code == 401
        wrong = {"name": "Eve", "password": "wrong"}
        statuses = [requests.post(f"{url}/login", json=wrong).status_code for _ in range(21)]
        assert {*statuses} == {401, 429}


def test_an_interrupted_apply_is_finished_and_the_page_says_what_is_live(shop, tabs):
    def shows(words):
        expect(page.locator("main")).to_contain_text(words, timeout=PATIENCE_MS)

    project, dropped, added = shop.project, "I forgot my password", "Porto fürs Päckchen?"
    (project / "notes.txt").write_text("Not the page's to commit.")
    with own_page(shop, password=SECRET) as url:
        sign_in(page := tabs(url))
        visit(page, "Entries")
        search(page, SHIPPING)
        expect(page.locator("article").first).to_contain_text("Delivery costs")
        click(page, "Edit")
        page.get_by_label("Answer", exact=True).fill("Delivery costs 9 euros.")
        page.get_by_label("Link", exact=True).fill("https://shop.example/delivery")
        click(page, "Add a wording")
        page.keyboard.type(added)
        click(page, "Add a field")
        page.get_by_label("Field's name").fill("Owner")
        page.get_by_label("Field's value").fill("Sales")
        click(page, "Save")
        shows("Owner: Sales")
        search(page, dropped)
        expect(page.locator("article").first).to_contain_text(FORGOT)
        click(page, "Edit")
        click(page.locator(".line").nth(wording_place(page, dropped)), "Remove")
        click(page, "Save")
        says(page, FORGOT)
        ready(page)
        click(page, "New entry")
        page.get_by_label("Wording", exact=True).fill(ZEBRA)
        page.get_by_label("Answer", exact=True).fill(NO_ZEBRAS)
        click(page, "Save")
        says(page, "is saved")
        visit(page, "Changes")
        click(page, "Apply 3 changes")
        wait_for(lambda: "started" in (project / ".pairflow/review.events").read_text(), "a stage")
    require_no_run(project.root)
    (project / ".dvc/tmp/rwlock").write_text("")  # as a power cut may leave it

    page = tabs(f"{shop.url}/#changes")
    shows("The live version is v0.0.1. The model has not been built from the latest changes.")
    expect(page.get_by_role("button", name="Make it live")).to_be_disabled()
    assert "3 euros" in answer(shop, SHIPPING)
    before = {question: answer(shop, question) for question in (ZEBRA, added, dropped)}
    click(page, "Apply")
    shows("The latest model is not live yet.")
    assert project.json("dvc", "status") == {}
    counts = re.search(r"fixed \d+ and broke \d+ of the \d+", page.locator("main").inner_text())[0]
    listed = {
        way: page.get_by_label(way, exact=True).locator("strong").all_text_contents()
        for way in ("Fixed", "Broken")
    }
    project.pairflow("report", "--log", shop.log)
    weekly = (project / "reports/weekly.html").read_text()
    assert counts in weekly and "declined, %" in weekly and "<img" not in weekly

    click(page, "Make it live")
    shows("The live version is v0.0.2, and has all that was applied.")
    wait_for(lambda: answer(shop, SHIPPING) == "Delivery costs 9 euros.", "the promotion")
    assert ask(shop, added)["answers"][0]["fields"] == {"Link": "https://shop.example/delivery"}
    right = {ZEBRA: NO_ZEBRAS, added: "Delivery costs 9", dropped: FORGOT}
    was, now = (
        {q for q in right if (given[q] or "").replace(" 3 ", " 9 ").startswith(right[q])}
        for given in (before, {question: answer(shop, question) for question in right})
    )
    assert ZEBRA in listed["Fixed"]
    assert [sorted(listed[way]) for way in listed] == [sorted(now - was), sorted(was - now)]
    assert project.call("git", "status", "--porcelain").stdout == "?? notes.txt\n"
    message = project.call("git", "log", "-1", "--format=%B").stdout
    assert re.findall(r"^Ann: (\w+)", message, re.M) == ["edit", "edit", "create"]
    project.pairflow("sync", "help", shop.sheet)
    assert dropped not in project.pairflow("entry", "list", "help", "--json").stdout

    project.pairflow("rollback", RUN)
    shows("The live version is v0.0.1. The latest model is not live yet.")
    visit(page, "Versions")
    cells = page.locator("td").all_text_contents()
    answered = [int(share[:-1]) for share in cells[1::4]]
    assert answered == sorted(answered, reverse=True) and answered[0] > answered[-1]
    click(page, "Use 0.95")
    expect(page.locator("tr[aria-current]")).to_contain_text("0.95", timeout=PATIENCE_MS)
    click(page, "Make it live")
    shows("The live version is v0.0.3, and has all")
    assert find_run(RUN, recorded_at(project.root, RUN, "production")).threshold == 0.95
    for version in ("v0.0.2", "v0.0.1"):
        click(page, f"Make {version} live")
        shows(f"The live version is {version}.")
    wait_for(lambda: "3 euros" in answer(shop, SHIPPING), "the rollback")

    logged = LICENCE * 6 + [SHIPPING] * 20
    requests.post(f"{shop.service}/ask", json={"questions": logged}).raise_for_status()
    ask(shop, SHIPPING)
    click(page, "Calibrate on the logged questions")
    most = re.compile(r"assume that [5-9]\d% have no answer")
    expect(page.get_by_text(most)).to_be_visible(timeout=PATIENCE_MS)


def wording_place(page, text):
    inputs = page.get_by_label("Wording", exact=True)
    inputs.first.wait_for()
    return inputs.evaluate_all("(inputs) => inputs.map((input) => input.value)").index(text)
