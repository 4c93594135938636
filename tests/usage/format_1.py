"""The generated sources of `archive_v1_mixed.parquet`, which `costmodel collect` of version 0.1.0 wrote from them."""

import json

_EXPORT = "start_time,end_time,model,num_model_requests,input_tokens,input_cached_tokens,output_tokens\n"


def _lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def _export(first, *outputs):
    days = ((1_788_220_800 + 86_400 * day, count) for day, count in enumerate(outputs, first))
    return _EXPORT + "".join(f"{start},{start + 86_400},gpt-5-mini,3,100,0,{count}\n" for start, count in days)


def _response(name, output, **wrapper):
    usage = {"prompt_tokens": 10, "completion_tokens": output}
    return wrapper | {"response": {"id": name, "created": 1_789_000_000, "model": "gpt-5", "usage": usage}}


def _codex(kind, payload):
    return {"timestamp": "2026-09-15T12:00:05Z", "type": kind, "payload": payload}


_MESSAGE = {
    "id": "msg_1",
    "type": "message",
    "model": "claude-opus-5",
    "usage": {"input_tokens": 9, "output_tokens": 64},
}
_TOTAL = {"input_tokens": 50, "cached_input_tokens": 20, "output_tokens": 256}
SOURCES = {
    "dated.csv": "time,model,output,customer,password\n2026-09-15 10:00,gpt-5,1,acme,hunter2\n"
    "2026-09-15 10:00,gpt-5,1,acme,hunter2\n2026-09-16,gpt-5,2,globex,\n",
    "undated.csv": "model,output\ngpt-5,4\ngpt-5,4\n",
    "api.jsonl": _lines(_response("a", 16, team="ops"), _response("b", 32), _MESSAGE),
    "claude.jsonl": _lines(
        {
            "type": "assistant",
            "timestamp": "2026-09-15T12:00:00Z",
            "sessionId": "s",
            "message": _MESSAGE | {"id": "msg_2", "usage": {"input_tokens": 9, "output_tokens": 128}},
        }
    ),
    "codex.jsonl": _lines(
        _codex("session_meta", {"id": "t"}),
        _codex("turn_context", {"model": "gpt-5.4"}),
        _codex("event_msg", {"type": "token_count", "info": {"total_token_usage": _TOTAL, "last_token_usage": _TOTAL}}),
    ),
    "early.csv": _export(0, 1000, 2000, 30),
    "late.csv": _export(1, 2000, 4000, 8000),
}
OUTPUT = 4 + 8 + 16 + 32 + 64 + 128 + 256 + 15_000
