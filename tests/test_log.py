"""The service's log of questions, and what the weekly report makes of it."""

import time
from pathlib import Path

import pytest

from pairflow.logs import writing
from pairflow.logs.masking import Masker
from pairflow.logs.reading import LogReader
from pairflow.logs.retention import DAY
from pairflow.logs.writing import Log, LogSettings
from pairflow.releases.week import week_table
from pairflow.review.inbox import tally
from tests.faqs import intents


def reply(question, confident=True):
    answers = [{"id": "e-1"}, {"id": "e-2"}]
    return {"question": question, "answers": answers, "confident": confident, "confidence": 0.5}


@pytest.mark.parametrize(
    ("asked", "kept"),
    [
        ("Mail ann.o'neil+x@mail.example.org, please", "Mail [mail], please"),
        ("call +49 (0)30 123-4567 now", "call [number] now"),
        ("card 4111 1111 1111 1111 fails", "card [number] fails"),
        ("电话１３８００１３８０００吗", "电话[number]吗"),
        ("Is the Leaf 14 sold for 1,299 on 2026-03-04?", None),
        ("我的邮箱是ann@example.com请问怎么改密码", "我的邮箱是[mail]请问怎么改密码"),
        ("メールはａｎｎ＠ｅｘａｍｐｌｅ．ｊｐです", "メールは[mail]です"),
        ("请问怎么改，张三@例子.中国收不到", "请问怎么改，[mail]收不到"),
        (
            "is it ann@example.com?or jo@müller.example/bo@a.example?",
            "is it [mail]?or [mail]/[mail]?",
        ),
        ("Ich bin jürgen@müller.example.", "Ich bin [mail]."),
        *(
            (f"電話は０９０{dash}１２３４{dash}５６７８です", "電話は[number]です")
            for dash in "－−ーｰ―﹣．"
        ),
        ("２０２６－０３－０４に届く？", None),
        ("errors 0x80070057 0x80070005", None),
        (
            "https://shop.example/reset?token=abc&u=ann fails",
            "https://shop.example/reset?token=[token]&u=[token] fails",
        ),
        (
            "打开shop.example/r/x7Kq2/confirm#a8Zk不行",
            "打开shop.example/r/[token]/confirm#[token]不行",
        ),
        (
            "see https://ann:secret@shop.example/order/123-456-789.",
            "see https://shop.example/order/[token].",
        ),
        ("is https://shop.example/help/how-to-pay.html right, and/or node.js?", None),
        ("key ab_9fQ2xLm0Zr7TbVw4Yc8Hn3Kd fails", "key [token] fails"),
        ("id 123e4567-e89b-12d3-a456-426614174000", "id [token]"),
        ("the iphone-15-pro-max-256gb-black case", None),
    ],
)
def test_what_names_a_person_is_masked(asked, kept):
    mask = Masker()
    assert mask(asked) == mask(mask(asked)) == (kept or asked)


def test_what_the_faq_itself_holds_is_not_masked():
    link = "https://shop.example/a?id=9876543"
    mask = Masker([f"Install KB5034441 from {link}.", "Call 0800 123 4567, or help@shop.example."])
    public = f"kb5034441 2 times, 0800-1234567, Help@shop.example and {link}"
    assert mask(public) == public
    assert mask("KB5034442, 0800 123 4568, ann@shop.example") == "KB[number], [number], [mail]"


@pytest.mark.parametrize("mask", [True, False])
def test_the_log_is_private_and_gives_feedback_with_its_question(tmp_path, mask):
    log = Log(LogSettings(tmp_path / "log", mask=mask))
    first, _ = (log.record(reply(text), "v1") for text in ("I am a@b.example", "two\nlines"))
    assert log.feedback(first, "e-2") and log.feedback(first, None)
    assert not log.feedback(first[:-4] + "0000", None) and not log.feedback("../x", None)
    log.close()
    one, other = LogReader(tmp_path / "log").replies()
    assert one["question"] == ("I am [mail]" if mask else "I am a@b.example")
    assert (one["right"], one["version"], one["ids"]) == (None, "v1", ["e-1", "e-2"])
    assert other["question"] == "two\nlines" and "right" not in other
    assert {path.stat().st_mode & 0o77 for path in (tmp_path / "log").glob("*.jsonl")} == {0}


def test_old_files_go_and_the_size_is_kept(tmp_path):
    old, recent = (
        tmp_path
        / f"questions-{time.strftime('%Y%m%d', time.gmtime(time.time() - n * DAY))}-0.jsonl"
        for n in (30, 28)
    )
    for file in (old, recent, notes := tmp_path / "notes.txt"):
        file.touch()
    log = Log(LogSettings(tmp_path, megabytes=1))
    assert (old.exists(), recent.exists(), notes.exists()) == (False, True, True)
    for n in range(4000):
        log.record(reply(f"{n} " + "x" * 900), "v1")
    log.close()
    assert 2**19 < sum(path.stat().st_size for path in tmp_path.glob("*.jsonl")) <= 2**20
    assert any(one["question"].startswith("3999 ") for one in LogReader(tmp_path).replies())


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it takes /dev/full")
def test_a_full_disk_loses_the_questions_meanwhile_and_no_others(tmp_path, monkeypatch):
    log = Log(LogSettings(tmp_path))
    before = log.record(reply("before"), "v1")
    log.flush()
    [file] = tmp_path.glob("*.jsonl")
    with file.open("a") as torn:
        torn.write('\n{"reply_id": "cut sho')
    with monkeypatch.context() as full:
        append = writing._append
        full.setattr(writing, "_append", lambda _, *rest: append(Path("/dev/full"), *rest))
        log.record(reply("meanwhile"), "v1")
        with pytest.raises(OSError, match="No space"):
            log.feedback(before, None)
    log.record(reply("after"), "v1")
    log.close()
    assert [one["question"] for one in LogReader(tmp_path).replies()] == ["before", "after"]
    assert log.dropped == 1


def test_the_draw_for_traffic_owes_nothing_to_doubt_or_feedback():
    replies = [{"reply_id": f"r{n}", "question": f"q{n}", "confidence": 0.9} for n in range(500)]
    doubted = {"confidence": 0.1, "right": None, "confident": True, "ids": ["e-1"]}
    one, other = (
        {text for text, found in tally(listed, ()).items() if found.drawn}
        for listed in (replies, [r | doubted for r in replies])
    )
    assert one == other and 70 < len(one) < 130


@pytest.mark.parametrize("drifted", [False, True])
def test_the_week_is_counted_and_held_against_the_known_questions(drifted):
    texts = [text for text, _ in intents(300)]
    week = [
        f"{text} regarding voucher{chr(97 + n % 26)}" * drifted or text
        for n, text in enumerate(texts[200:])
    ]
    replies = [{"question": q, "time": 0, "confident": n % 4 > 0} for n, q in enumerate(week)]
    table = week_table("desk", replies, texts[:200], now=DAY)
    assert [line.cells[1].text for line in table.lines[:2]] == ["100", "25.00"]
    assert bool(table.warnings) == drifted
