"""Help pages in Markdown and HTML, alone and in folders."""

import pytest

from pipeline.readers.table.formats.html import as_text
from tests.test_exports import folder, read
from tests.test_faq_files import saved

MARKDOWN = """\
---
title: "{0}: a guide"
url: https://help.example/{0}
author: MARK
---
{0} keeps a book for you. <!-- MARK -->

Limits
------
{0} takes five books.

### At weekends
Only two.

<!--
## MARK
-->
## Who may do it?

```sh
# no heading
```
"""
HTML = """\
<!doctype html><html><head><title>Help | MARK</title><style>p {{ color: MARK }}</style>
<link rel="canonical" href="https://help.example/{0}"></head>
<body><header><h1>MARK</h1></header><nav><h2>MARK</h2></nav>
<main><h1>{0}: a guide</h1><p>{0} keeps a book for you.<!-- <p>MARK</p> -->
<h2>Limits<a class="headerlink" href="#limits">¶</a></h2><p>{0} takes five books.
<p hidden>MARK<p style="display: none">MARK</p><h3>At weekends</h3><p>Only two.</p>
<h2>Who may <em>do</em> it?</h2><div class="accordion-panel" hidden><pre># no heading</pre></div>
</main><aside><h2>MARK</h2>MARK</aside><script>let a = "<h2>MARK</h2>"</script></body></html>
"""


@pytest.mark.parametrize(
    ("suffix", "page"), [(".md", MARKDOWN), (".html", HTML)], ids=["md", "html"]
)
def test_a_folder_keeps_each_pages_title_introduction_and_link(tmp_path, suffix, page):
    topics = ("Borrowing", "Reserving")
    files = {f"docs/{topic}{suffix}": page.format(topic) for topic in topics}
    sheet, answers = read(folder(tmp_path, files | {"mkdocs.yml": "a: b", "site.css": "p {}"}))
    assert len(answers) == 6 and "MARK" not in repr([answers, sheet.cells])
    for topic in topics:
        title = f"{topic}: a guide"
        assert answers[title] == f"{topic} keeps a book for you."
        limits = answers[f"{title}: Limits"].split()
        assert " ".join(limits) == f"{topic} takes five books. At weekends Only two."
        assert "# no heading" in answers[f"{title}: Who may do it?"]
    links = [sheet.fields_of(record)["url"] for record in sheet.records]
    assert links == [f"https://help.example/{topic}" for topic in topics for _ in range(3)]
    assert sheet.grid.members == list(files)
    assert read(tmp_path / sheet.grid.members[0])[1] == dict([*answers.items()][:3])


def test_drafts_among_pages_are_left_out_and_a_page_without_a_title_has_its_name(tmp_path):
    files = {
        "late-fees.md": "Two euros a week.",
        "cards/index.md": "---\npublished: true\n---\n## Lost\nAsk at the desk.",
        "a.md": "---\ndraft: true\n---\n# New prices\nThree euros.",
        "b.md": '+++\ntitle = "Old prices"\ndraft = true\n+++\nOne euro.',
        "_drafts/c.md": "# Closing down\nIn May.",
    }
    sheet, answers = read(folder(tmp_path, files))
    assert answers == {"late fees": "Two euros a week.", "cards: Lost": "Ask at the desk."}
    assert "'draft' is 'true'" in sheet.describe()


def test_on_one_page_questions_stand_alone_unless_they_repeat(tmp_path):
    page = (
        "# Help\nWelcome.\n\n## Books\n\n### How many?\nFive.\n\n### Where is the desk?\n"
        "By the door.\n\n## Films\n\n### How many?\nTwo.\n"
    )
    sheet, answers = read(saved(tmp_path / "faq.md", page))
    assert answers == {
        "Help: Books: How many?": "Five.",
        "Where is the desk?": "By the door.",
        "Help: Films: How many?": "Two.",
    }
    assert [record.line for record in sheet.records] == [6, 9, 14]
    assert "introduction" in sheet.describe()


@pytest.mark.parametrize(
    ("name", "page"),
    [
        ("a.md", "**Can I renew?**\nYes.\n\nQ: Is it free?\nA: No.\n"),
        (
            "a.md",
            "<details>\n<summary>Can I renew?</summary>\nYes.\n</details>\n\n## Is it free?\nNo.",
        ),
        ("a.html", "<dl><dt>Can I renew?<dd>Yes.<dt>Is it free?<dd>No.</dl>"),
        ("a.html", "<details><summary>Can I renew?</summary>Yes.</details><h3>Is it free?</h3>No."),
    ],
)
def test_questions_that_are_no_headings(tmp_path, name, page):
    assert read(saved(tmp_path / name, page))[1] == {"Can I renew?": "Yes.", "Is it free?": "No."}


def test_html_is_read_as_a_browser_shows_it():
    html = (
        '<p title="a > b">Tea &amp; <b>cake</b>, 1 < 2<!-- <b>not this</b> --></p>'
        '<ul><li><p>See <a href="https://a.example/?a=1&amp;b=2">this</a><li>and that</ul>'
    )
    assert as_text(html) == "Tea & cake, 1 < 2\n- See this (https://a.example/?a=1&b=2)\n- and that"
    assert as_text("<div>" * 20_000 + "deep" + "<a " * 20_000).startswith("deep")
