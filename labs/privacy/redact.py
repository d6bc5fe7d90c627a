"""Markdown and pages are made to be published, so they lose what a bundle's logs lose."""

from __future__ import annotations

import re
from collections.abc import Collection

from labs.model.recipe import Recipe

_TELLING_START = 16


def redact(text: str, recipes: Collection[Recipe] = ()) -> str:
    """`text` without this user's home, name and host, known forms of secret, or the secrets of these recipes."""
    from markupsafe import escape

    from labs.privacy import private
    from labs.privacy.scrub import Scrubber

    variables = {pair for recipe in recipes for pair in recipe.env.items()}
    hidden = [(name, value) for name, value in variables if value and private.is_secret_variable(name, value)]
    scripts = {*(value for _, value in variables), *(step.run for recipe in recipes for step in recipe.steps)}
    values = {value for _, value in hidden}
    values |= {value for script in scripts for value in private.secrets_in_script(script)}
    # A value that was never run, in a command or on an axis, is in no recipe.
    values |= {
        v for name, v in re.findall(r"\benv\.(\w+)=([^\s'`<&;]+)", text) if private.is_secret_variable(name, v)
    }
    # As the views print them: escaped, on one line, or with a table's bars.
    values |= {
        form for value in values for form in (escape(value), " ".join(value.split()), value.replace("|", r"\|"))
    }
    rules = [*private.SHAPES, *private.secret_rules(map(str, values)), *private.personal_rules()]
    text, mark = Scrubber(rules, (), ()).text(text), private.REDACTED.decode()
    for value in values:  # which a view may have cut short
        if len(value) > _TELLING_START:
            text = re.sub(rf"{re.escape(value[:_TELLING_START])}[^\s`<]*", mark, text)
    for name, value in hidden:  # one too short to look for everywhere is still known beside its name
        alone = re.compile(rf"(?<![\w</]){re.escape(value)}(?!\w)")
        text = "\n".join(alone.sub(mark, line) if name in line else line for line in text.split("\n"))
    return text
