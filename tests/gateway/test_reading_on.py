"""The rest of a result that was cut is read without calling again."""

import json
import time

import pytest
from gateway.test_results import IMAGE, LINK, ROWS, WORDS, answering, text
from mulu.pipeline.context import rest
from mulu.pipeline.context.estimate import estimate_tokens
from mulu.pipeline.context.results import counted_text
from mulu.schemas.errors import DeniedError, NotFoundError, UsageError
from tool_servers import INVOKE


def test_the_parts_add_up_to_the_whole_result(kb, scripted):
    chinese, file = "数据库每天备份。" * 300, {"uri": "notes:b", "text": WORDS[:3000]}
    blocks = [text(chinese), LINK, {"type": "resource", "resource": file}, text("end")]
    rows = {"rows": ROWS["rows"][:100]}
    parts = [scripted.call(answering(*blocks, structuredContent=rows), budget=300)]
    sent = scripted.posts()
    while parts[-1].rest:
        parts.append(scripted.call(rest=parts[-1].rest, budget=300))
    assert all(estimate_tokens(counted_text(part)) <= 300 for part in parts)
    assert [part.truncated for part in parts] == [True] * (len(parts) - 1) + [False]
    shown = [block for part in parts for block in part.content]
    plain = "".join(block["text"] for block in shown if block["type"] == "text")
    assert plain == chinese + "end" + json.dumps(rows, separators=(",", ":"))
    assert "".join(b["resource"]["text"] for b in shown if "resource" in b) == file["text"]
    assert shown.count(LINK) == 1

    assert scripted.call(rest=parts[1].rest, budget=300) == parts[2]
    printed = kb.cli("call", "do", "--caller", "ana", "--rest", parts[0].rest).stdout
    assert printed.startswith(chinese[len(parts[0].content[0]["text"]) :] + "\n")
    assert scripted.posts() == sent and len(kb.catalog.calls().calls) == 1


def test_an_image_that_was_left_out_is_read_with_a_larger_budget_or_skipped(scripted):
    other = IMAGE | {"mimeType": "image/gif"}
    cut = scripted.call(answering(text("two"), IMAGE, other), budget=200)
    with pytest.raises(UsageError, match=r"needs a budget of 10\d\d") as refusal:
        scripted.call(rest=cut.rest, budget=200)
    assert scripted.call(rest=str(refusal.value).split("`")[1]).content == [other]
    first = scripted.call(rest=cut.rest, budget=1500)
    assert (first.content, scripted.call(rest=first.rest).content) == ([IMAGE], [other])


@pytest.mark.parametrize("then", ["call", "sync"])
def test_only_its_caller_reads_on_and_only_for_a_while(kb, scripted, monkeypatch, then):
    assert scripted.call(answering(text("short")), budget=200).rest is None
    cut = scripted.call(answering(text(WORDS)), budget=200)
    (file,) = (kb.state / "expiring").iterdir()
    assert file.stat().st_mode & 0o077 == 0
    for options in ({"rest": cut.rest, "caller": "bob"}, {"rest": "../token"}):
        with pytest.raises(NotFoundError, match="Only its own caller"):
            scripted.call(**options)
    kb.write("policy.toml", INVOKE + '[[rule]]\neffect = "deny"\nactions = ["invoke"]')
    with pytest.raises(DeniedError):
        scripted.call(rest=cut.rest)
    kb.write("policy.toml", INVOKE)
    assert scripted.call(rest=cut.rest).content

    later = time.time() + 3700
    monkeypatch.setattr(time, "time", lambda: later)
    with pytest.raises(NotFoundError):
        scripted.call(rest=cut.rest)
    scripted.call(answering(text("short"))) if then == "call" else kb.catalog.sync()
    assert not file.exists()


def test_a_caller_over_its_share_of_the_disk_loses_its_own_oldest(scripted, monkeypatch):
    monkeypatch.setattr(rest, "_BYTES_FOR_A_CALLER", len(WORDS))
    callers = ("bob", "ana", "ana")
    bobs, old, new = (scripted.call(answering(text(WORDS)), c, budget=200).rest for c in callers)
    assert scripted.call(caller="bob", rest=bobs).content == scripted.call(rest=new).content
    with pytest.raises(NotFoundError):
        scripted.call(rest=old)
