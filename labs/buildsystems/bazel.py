"""Bazel, as far as bug reports show it. It downloads its own rules, so `lab init` does not take it."""

from __future__ import annotations

from collections.abc import Sequence

from labs.buildsystems.system import Action, Build, BuildSystem


class Bazel(BuildSystem):
    name, title, tool = "bazel", "Bazel", "bazel"
    programs = ("bazel", "bazelisk")
    signs = r"\bbazel(?:isk)? (?:build|test|run)\b|Build did NOT complete|\bbazel-out/"
    call = r"\bbazel(?:isk)? (?:build|test|run)"
    option = r"(?://|:|@)[\w/:.@+-]*|--(?:(?:cxx|c|link)opt|config|define|compilation_mode)=.*"

    def steps(self, build: Build) -> dict[str, str]:
        words = [*build.options, *build.targets]
        words += [] if any(word[0] in "/:@" for word in words) else ["//..."]
        steps = {"build": build.join("bazel", "build", *words)}
        return steps | (
            {"test": build.join("bazel", "test", "--test_output=errors", *words)} if build.tests else {}
        )

    def action(self, words: Sequence[str]) -> Action:
        return "test" if "test" in words[1:2] else "build"
