"""The HTML report's template and scripts, tested in headless Chromium."""

import shutil
from contextlib import contextmanager

import pandas as pd
import pytest

import cobought
from support.baskets import create_basket_frame, parse_baskets

pytestmark = pytest.mark.slow

# Item names that HTML, Plotly or Jinja would interpret unless they are escaped.
MARKUP_NAMES = {
    "a": "</script><script>alert(1)</script>",
    "b": "<b>x</b> & $1$",
    "c": '<img src="x.png">',
    "d": "{{ 7 * 7 }}",
}
PHONE_VIEWPORT = {"width": 375, "height": 667}
RULE_BUTTONS = "#rules tbody .rule-button"


def create_baskets(**baskets_by_store):
    rows = [
        (store, [MARKUP_NAMES.get(item, item) for item in basket])
        for store, baskets in baskets_by_store.items()
        for basket in parse_baskets(baskets)
    ]
    return pd.DataFrame(rows, columns=["store", "items"])


@contextmanager
def open_report(browser, path):
    """Yield the page. On exit, assert that it had no error, alert or network request."""
    uri = path.absolute().as_uri()
    problems = []

    def record_console_error(message):
        if message.type == "error":
            problems.append(message.text)

    def record_alert(dialog):
        problems.append(dialog.message)
        dialog.dismiss()

    def record_external_request(request):
        if not request.url.startswith((uri, "blob:")):
            problems.append(request.url)

    with browser.new_page() as page:
        page.on("console", record_console_error)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", record_alert)
        page.on("request", record_external_request)
        page.goto(uri)
        page.wait_for_selector("#findings li, #warning")
        yield page
    assert problems == []


def list_rule_titles(page):
    return page.locator(RULE_BUTTONS).all_inner_texts()


def list_significance_tags(page):
    return page.locator("#rules .passing, #rules .failing").all_inner_texts()


def count_plotted_rules(page):
    page.locator("#plots").scroll_into_view_if_needed()
    page.wait_for_selector("#plots .main-svg")
    return page.locator("#plots > div").first.locator(".point").count()


def assert_rule_count(page, expected_count):
    assert len(list_rule_titles(page)) == expected_count
    assert count_plotted_rules(page) == expected_count


def assert_accessible(page):
    from axe_playwright_python.sync_playwright import Axe

    results = Axe().run(page)
    assert not results.violations_count, results.generate_report()


def search_north_store(page):
    """Leave only the rule b -> a of the store "north"."""
    page.fill("#search", "</SCRIPT>")
    page.select_option("#segment", label="north")


def open_statistics(page):
    search_north_store(page)
    page.click(RULE_BUTTONS)
    page.click("#statistics summary")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    executable_path = shutil.which("chromium")
    assert executable_path, "these tests need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable_path)


@pytest.fixture(scope="module")
def mine_report_path(spark, tmp_path_factory):
    """A report with two segments, a validation and a previous run."""
    earlier = create_baskets(north="ab*10, a*90, b*80, cd*20, ef*9, z*400", south="ab*30, z*100")
    later = create_baskets(north="ab*90, a*10, cd*20, gh*9, zy*6, y*3, z*400", south="ab*30, z*100")
    mined = cobought.mine(later, segment_by="store")
    validated = cobought.validate(mined, earlier, keep="store = 'north'")
    result = cobought.Result([*mined.runs.values(), *validated.runs.values()])
    previous_result = cobought.mine(earlier, segment_by="store")
    path = tmp_path_factory.mktemp("mine") / "report.html"
    return cobought.report(result, path, previous_result)


@pytest.fixture(scope="module")
def pairs_report_path(spark, tmp_path_factory):
    baskets = [["=1+1", "eggs;=2"]] * 20 + [["tea", "milk"]] * 20 + [["z"]] * 100
    lines = pd.DataFrame({"id": range(len(baskets)), "item": baskets}).explode("item")
    result = cobought.pairs(lines, basket_col="id", item_col="item", value_col="2")
    return cobought.report(result, tmp_path_factory.mktemp("pairs") / "report.html")


@pytest.fixture
def page(browser, mine_report_path):
    with open_report(browser, mine_report_path) as page:
        yield page


@pytest.fixture
def phone_page(browser, pairs_report_path):
    """The report of pairs on a narrow screen, after a search that matches one pair."""
    with open_report(browser, pairs_report_path) as page:
        page.set_viewport_size(PHONE_VIEWPORT)
        page.fill("#search", "EGG")
        page.wait_for_function("() => document.querySelectorAll('#findings li').length == 1")
        yield page


def test_report_shows_item_names_as_text(page):
    assert any(MARKUP_NAMES["c"] in title for title in list_rule_titles(page))
    assert page.locator("img").count() == 0


def test_filter_hides_failing_rules_until_cleared(page):
    assert_rule_count(page, 4)
    assert page.inner_text("#status") == (
        "4 rules in view. Clear “Beyond basket size only” to see 1 more."
    )
    page.get_by_label("Beyond basket size only").uncheck()
    assert_rule_count(page, 5)
    assert list_significance_tags(page) == ["beyond basket size"] * 4 + ["not significant"]


def test_search_and_segment_apply_to_findings_table_and_plots(page):
    search_north_store(page)
    assert list_rule_titles(page) == [f"{MARKUP_NAMES['b']} → {MARKUP_NAMES['a']}"]
    assert count_plotted_rules(page) == 1
    assert page.locator("#findings li").count() == 1


def test_back_button_undoes_each_step(page):
    page.uncheck("#filter")
    assert_rule_count(page, 5)
    search_north_store(page)
    page.click(RULE_BUTTONS)

    page.go_back()
    assert not page.is_visible("#detail")
    page.go_back()
    assert page.input_value("#segment") == ""
    assert_rule_count(page, 2)
    page.go_back()
    assert page.input_value("#search") == ""
    assert_rule_count(page, 5)


def test_dialog_compares_mined_and_validated_figures(page):
    search_north_store(page)
    page.click(RULE_BUTTONS)
    description = page.inner_text("#description")
    assert "store north" in description
    assert "100% of baskets with" in description
    assert "Validation: not confirmed." in description
    assert "Confidence\t100%\t11%" in description  # 90 of 90, and 10 of 90


def test_report_describes_validation_and_changes(page):
    assert "the input" in page.inner_text("#validation")
    assert "is stronger now" in page.inner_text("#changes")


def test_slider_changes_lift_but_not_null_invariant_measures(page):
    open_statistics(page)
    lift_cell = page.locator("#affected-measures tr", has_text="lift").locator("td")
    unaffected_measures = page.inner_text("#unaffected-measures")
    assert page.locator("#contingency-table td").all_inner_texts() == ["90", "0", "10", "438"]
    assert lift_cell.inner_text() == "5.38"  # 538 * 90 / (90 * 100)
    assert "cosine\t0.949" in unaffected_measures  # 90 / sqrt(90 * 100)

    page.fill("#null-baskets", "0")
    assert lift_cell.inner_text() == "1"  # 100 * 90 / (90 * 100)
    assert page.inner_text("#unaffected-measures") == unaffected_measures


def test_page_and_dialog_are_accessible(page):
    assert_accessible(page)
    open_statistics(page)
    assert_accessible(page)


def test_keyboard_opens_dialog_and_regains_focus(page):
    is_focus_in_table = "() => document.activeElement.closest('#rules') !== null"
    search_north_store(page)
    page.focus(RULE_BUTTONS)
    page.keyboard.press("Enter")
    assert page.is_visible("#detail")

    page.keyboard.press("Escape")
    page.wait_for_function("() => !location.hash.includes('rule')")
    assert page.evaluate(is_focus_in_table)
    page.keyboard.press("Tab")
    assert not page.evaluate(is_focus_in_table)


def test_phone_shows_finding_without_scrolling(phone_page):
    box = phone_page.locator("#findings li").bounding_box()
    page_width = phone_page.evaluate("() => document.documentElement.scrollWidth")
    assert box["y"] + box["height"] < PHONE_VIEWPORT["height"]
    assert page_width == PHONE_VIEWPORT["width"]


def test_download_contains_visible_rows_with_escaped_formulas(phone_page):
    with phone_page.expect_download() as download:
        phone_page.click("#download")
    rows = pd.read_csv(download.value.path(), encoding="utf-8-sig")
    expected = {"First": ["'=1+1"], "Second": ["eggs;'=2"], "Baskets": [20], "Lift": [7]}
    assert rows[list(expected)].to_dict("list") == expected


def compare_stores():
    baskets = create_baskets(north="ab*10, a*90, b*90, z*400", south="ab*90, a*10, b*10, z*480")
    return cobought.compare(baskets, by="store")


def find_substitutes():
    """Of 200 customers with 8 baskets each, 50 alternate between cola and pop."""
    rows = []
    for basket_index in range(1600):
        customer = basket_index // 8
        soft_drink = "pop" if basket_index % 2 else "cola"
        drink = soft_drink if customer < 50 else "tea"
        rows.append((customer, [drink, f"x{basket_index % 5}"]))
    return cobought.substitutes(pd.DataFrame(rows, columns=["customer", "items"]))


@pytest.mark.parametrize(
    ("run_job", "expected_phrase", "filter_label"),
    [
        (compare_stores, "elsewhere", "differences"),
        (find_substitutes, "50 customers buy both", "rarely together"),
    ],
)
def test_report_uses_renderer_of_job(
    spark, browser, tmp_path, run_job, expected_phrase, filter_label
):
    with open_report(browser, cobought.report(run_job(), tmp_path / "report.html")) as page:
        assert expected_phrase in page.locator("#findings li").first.inner_text()
        assert all(tag.startswith(filter_label) for tag in list_significance_tags(page))
        assert count_plotted_rules(page) == len(list_rule_titles(page))
        page.click(RULE_BUTTONS)
        assert_accessible(page)


def test_report_of_empty_run_names_thresholds(spark, browser, tmp_path):
    path = cobought.report(
        cobought.mine(create_basket_frame(spark, "a, b")), tmp_path / "report.html"
    )
    with open_report(browser, path) as page:
        assert "Lower min_support" in page.inner_text("#warning")
