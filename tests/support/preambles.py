"""Ways in which chat clients wrap a message. Each takes its text and its number."""

import json

SAID = [
    "I live in Lisbon.",
    "I am allergic to peanuts.",
    "My sister is getting married in June.",
    "Can you suggest a book about sailing?",
    "The printer jammed again. I think the roller is worn.",
    "I work at Acme.",
    "We adopted a cat called Miso.",
    "What is a good stretch for my back?",
    "The train to Porto was late.",
]
_DAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"]


def _time(n):
    return f"2026-03-{n % 28 + 1:02} 10:{n % 60:02}"


def _fenced(heading, **fields):
    return f"{heading}\n```json\n{json.dumps(fields, indent=2)}\n```\n\n"


def _details(n):
    return _fenced("Conversation info (untrusted metadata):", message_id=str(100 + n), sender="Ana", timestamp=_time(n))


STAMPING = {
    "json": lambda text, n: _details(n) + text,
    "two blocks": lambda text, n: _details(n) + _fenced("Sender:", label="Ana (123)", id="123", name="Ana") + text,
    "bare json": lambda text, n: json.dumps({"from": "Ana", "msgId": n, "ts": 1772359320 + n}) + f"\n{text}",
    "bracket": lambda text, n: f"[Telegram Ana id:123 {_DAYS[n % 7]} {_time(n)} UTC] {text}",
    "fields": lambda text, n: f"From: Ana\nChannel: web\nSent: {_time(n)}\n\n{text}",
    "chinese": lambda text, n: f"发送者：安娜\n消息编号：{1000 + n}\n时间：{_time(n)}\n\n{text}",
    "tag": lambda text, n: f'<meta from="Ana" id="{n}" at="{_time(n)}"/>\n{text}',
    "trailing": lambda text, n: f"{text}\n\nAbsender: Ana\nNachrichten-ID: {n}\nZeit: {_time(n)}",
    "signature": lambda text, _: f"{text}\n\n--\nEnviado desde Acme Chat.\nResponde BAJA para salir.",
}
CLIENTS = STAMPING | {"footer": lambda text, _: f"{text}\n\nDiese Nachricht wurde über Acme Chat gesendet."}
