import copy

import pytest

from costmodel import diff, find_breaks, sample_requests
from tests.prefix.requests import chat, text, words

SCHEMA = {"type": "object", "properties": {"a": {"type": "string"}, "b": {"type": "number"}}}
A = chat(
    "claude-sonnet-4-6",
    words(300, 1),
    words(300, 2),
    [text(words(300, 3), ""), text("It is 10:15.")],
    tools=[
        {"name": name, "description": words(600), "input_schema": copy.deepcopy(SCHEMA)} for name in ("find", "edit")
    ],
    system=[text("Now: 2026-09-15 10:15:07. Session 9f8e7d6c5b4a. " + words(2000), "")],
)


def changed(edit):
    body = copy.deepcopy(A)
    edit(body)
    return body


def in_system(old, new):
    return lambda b: b["system"][0].update(text=b["system"][0]["text"].replace(old, new, 1))


def wide_turn(body):
    del body["messages"][2]["content"][0]["cache_control"]
    body["messages"][2]["content"] += [*(text(str(i)) for i in range(25)), text("end", "")]


@pytest.mark.parametrize(
    ("edit", "path", "cause"),
    [
        (in_system("10:15:07", "10:16:41"), "system[0].text", "clock_in_prefix"),
        (in_system("9f8e7d6c5b4a", "01ab23cd45ef"), "system[0].text", "id_in_prefix"),
        (in_system("price", "cost"), "system[0].text", "system_changed"),
        (lambda b: b["tools"].reverse(), "tools[0]", "tool_order"),
        (lambda b: b["tools"].pop(), "tools[1]", "tool_list_changed"),
        (
            lambda b: b["tools"][1]["input_schema"]["properties"]["b"].update(type="integer"),
            "tools[1].input_schema.properties.b.type",
            "tool_schema_changed",
        ),
        (
            lambda b: b["tools"][0]["input_schema"].update(properties=dict(reversed(SCHEMA["properties"].items()))),
            "tools[0].input_schema.properties",
            "key_order",
        ),
        (lambda b: b["messages"][1].update(content="trimmed"), "messages[1].content", "history_edited"),
        (lambda b: b.update(messages=b["messages"][2:]), "messages[0].content[0].text", "history_slid"),
        (lambda b: b.update(model="claude-opus-5"), "model", "model_changed"),
        (lambda b: b.update(thinking={"type": "enabled", "budget_tokens": 4000}), "thinking", "setting_changed"),
        (lambda b: b.update(output_config={"effort": "low"}), "output_config.effort", "setting_changed"),
        (
            lambda b: b["messages"][2]["content"][0].update(text="another question"),
            "messages[2].content[0].text",
            "breakpoint_after_changing_text",
        ),
        (wide_turn, "messages[2].content[27].text", "lookback_overrun"),
    ],
)
def test_what_breaks(edit, path, cause):
    found = diff(A, changed(edit))
    assert (found.breaks, found.path, found.cause) == (True, path, cause)
    assert found.tokens_lost > 0
    assert found.fix


def test_the_character_and_the_money():
    found = diff(A, changed(in_system("10:15:07", "10:16:41")), on="2026-09-15")
    assert found.character == len("Now: 2026-09-15 10:1")
    assert found.cost == pytest.approx(found.tokens_lost * (3.75 - 0.3) / 1e6)


@pytest.mark.parametrize("model", [None, "gpt-5.6-terra", "gpt-4o"])
@pytest.mark.parametrize(
    "edit",
    [
        lambda b: b.update(temperature=0.2, max_tokens=9, stream=True, tool_choice={"type": "auto"}),
        lambda b: b["messages"][2]["content"][1].update(text="It is 10:16."),
        lambda b: b["messages"].extend(chat("", ("assistant", "ok"), ("user", [text("at 10:17", "")]))["messages"]),
        lambda b: b["messages"][0].update(content=[text(b["messages"][0]["content"])]),
    ],
)
def test_what_does_not(edit, model):
    assert not diff(A, changed(edit), model).breaks


def test_a_prefix_under_the_minimum_is_named():
    short = chat("claude-haiku-4-5", [text(words(2000), "")])
    assert (diff(short, short).cause, diff(short, short).tokens_lost) == ("below_minimum", 0)


def test_a_files_causes_are_ranked_by_money():
    causes = find_breaks(sample_requests(["key_order"])[:2] + sample_requests(["clock"], "claude-opus-5")).causes
    assert (next(iter(causes)), causes["key_order"]["requests"]) == ("clock_in_prefix", 1)
    assert not find_breaks(sample_requests()).causes


def test_other_conversations_are_not_breaks():
    system = [text(words(2000), "")]
    first, second = (chat("claude-opus-5", [text(words(200, seed), "")], system=system) for seed in (1, 2))
    assert not find_breaks([first, second]).breaks


def test_unrelated_requests_in_one_file_are_not_breaks():
    apps = [
        chat(model, "hi", system=[text(words(5000, seed), "")])
        for seed, model in enumerate(["claude-opus-5"] * 2 + ["claude-haiku-4-5"])
    ]
    assert not find_breaks(apps * 2).causes


@pytest.mark.parametrize("model", ["gpt-4o", "claude-opus-5", "deepseek-flash"])
def test_a_clock_before_a_document_and_a_changing_question(model):
    a, b = (chat(model, f"It is 10:1{i}. {words(3000)} Question {i}?", cache_control={}) for i in (1, 2))
    late = [{"time": 0, "request": a}, {"time": 9000, "request": b}]
    assert [diff(a, b).cause] == list(find_breaks(late).causes) == ["clock_in_prefix"]


@pytest.mark.parametrize(("model", "cause"), [("claude-haiku-4-5", "thinking_dropped"), ("claude-opus-5", None)])
def test_older_models_drop_thinking_at_a_new_user_turn(model, cause):
    loop = [
        words(5000),
        [{"type": "thinking", "thinking": words(99)}, text("calling")],
        [{"type": "tool_result", "content": "ok"}],
    ]
    assert diff(*(chat(model, *turns, cache_control={}) for turns in (loop, [*loop, "done", "thanks"]))).cause == cause
