"""Markdown, pages, JUnit results and annotations get published, so they lose what a bundle's logs lose."""

from __future__ import annotations

import html
import re
from collections.abc import Collection

from labs.model.recipe import Recipe

_TELLING_START = 6


def redact(text: str, recipes: Collection[Recipe] = ()) -> str:
    """`text` without this user's home, name and host, known forms of secret, or the secrets of these recipes."""
    from labs.privacy import secrets
    from labs.privacy.personal import personal_rules
    from labs.privacy.rule import REDACTED
    from labs.privacy.scrub import Scrubber

    values = {value for recipe in recipes for found in secrets.recipe_secrets(recipe).values() for value in found}
    # A value that was never run, in a command or on an axis, is in no recipe.
    values |= {
        v for name, v in re.findall(r"\benv\.(\w+)=([^\s'`<&;]+)", text) if secrets.is_secret_variable(name, v)
    }
    rules = [*secrets.value_rules(values), *secrets.RULES, *personal_rules()]
    text, mark = Scrubber(rules, (), ()).text(text), REDACTED.decode()
    for value in values:  # which a view may have cut short
        for cut in re.findall(rf"(?=({re.escape(value[:_TELLING_START])}.{{0,{len(value)}}}?)\.\.\.)", text):
            text = text.replace(f"{cut}...", mark) if value.startswith(cut) else text
    for name, value in {pair for recipe in recipes for pair in recipe.env.items() if pair[1] in values}:
        # One too short to look for everywhere is still known beside its name.
        alone = re.compile(rf"(?<![\w/]){re.escape(value)}(?!\w)")
        text = "\n".join(alone.sub(mark, line) if name in line else line for line in text.split("\n"))
    return text


def redact_html(markup: str, recipes: Collection[Recipe] = ()) -> str:
    """Redact a page's text and tooltips, as a reader sees them. Its markup stays as it is."""
    pieces = re.split(r'(<[^>]*? title="|"[^<>]*>|<[^>]*>)', markup.replace("\f", " "))
    # A form feed stands for each tag. It ends a value, and outlasts any replacement.
    texts = redact("\f".join(map(html.unescape, pieces[::2])), recipes).split("\f")
    pieces[::2] = [
        old if html.unescape(old) == new else html.escape(new) for old, new in zip(pieces[::2], texts, strict=True)
    ]
    return "".join(pieces)
