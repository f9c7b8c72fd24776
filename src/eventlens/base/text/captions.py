"""Titles and descriptions as a reader should see them."""

import html
import re

LONGEST = 2000
_BREAK = re.compile(r"(?i)<br\s*/?>|</p>")
_MARKUP = re.compile(
    r"(?i)</?(?:a|b|i|u|p|em|strong|span|div|img|font|ul|li|blockquote)(?:\s+[\w-]+=[^<>]*)?\s*/?>"
)
_ESCAPES = {r"\n": "\n", r"\r": "", r"\t": " ", r"\"": '"'}


def plain_caption(text: str | None) -> str:
    """Without the markup that photo sites allow in captions. Any other angle bracket is text."""
    text = text or ""
    # Some crawlers save a caption as a quoted string, escapes and all.
    if text.startswith('"') and text.endswith('"') and "\\" in text:
        text = re.sub(r'\\[nrt"]', lambda escape: _ESCAPES[escape[0]], text[1:-1])
    text = _MARKUP.sub("", _BREAK.sub("\n", text[: 4 * LONGEST]))
    return html.unescape(text).strip()[:LONGEST]
