"""What is private in a run that is to be shared: what to leave out, what to replace, and what to stop at."""

from __future__ import annotations

import codecs
from pathlib import Path

from labs.inputs.access import Access, is_usual_url
from labs.model.recipe import Recipe
from labs.model.snapshot import Snapshot
from labs.privacy import secrets
from labs.privacy.files import secrets_in_file
from labs.privacy.personal import personal_rules
from labs.privacy.rule import Rule
from labs.privacy.scrub import first_match
from labs.sharing.bundle.contents import Contents, Excluding
from labs.sharing.bundle.origins import registry_of
from labs.sharing.downloads import review_downloads
from labs.sharing.review import Patterns, Review
from labs.store import objects, runs
from labs.store.context import Context
from labs.store.home import Store
from labs.store.trees import TreeEntry


def excluding(store: Store, snapshot: Snapshot, exclude: Patterns, allow: Patterns) -> Excluding:
    """The recipe's own file is left out too if it is private, since the bundle has a redacted copy."""
    written = snapshot.recipe_text.encode(errors="replace")
    is_private = secrets.recipe_secrets(snapshot.recipe) or first_match(
        [*secrets.RULES, *personal_rules()], written
    )

    def is_the_recipe(path: str, entry: TreeEntry) -> bool:
        if not (is_private and path.endswith(".toml")) or allow.match(path):
            return False
        return objects.read_object(store, entry.sha256).removeprefix(codecs.BOM_UTF8).split() == written.split()

    return lambda path, entry: exclude.match(path) or is_the_recipe(path, entry)


def rules_for(ctx: Context, snapshot: Snapshot, contents: Contents, allow: Patterns) -> list[Rule]:
    """The rules for what is private. They include the recipe's secrets and those of the files left out."""
    found = secrets.recipe_secrets(snapshot.recipe)
    values = {value for key in found if not allow.match(key) for value in found[key]}
    for entry in contents.excluded.values():
        values |= secrets_in_file(entry.name, objects.checked_path(ctx.store, entry.sha256))
    folders = [ctx.store.home, *filter(None, [runs.recipe_folder(ctx.store, snapshot)])]
    return [*secrets.value_rules(values), *secrets.RULES, *personal_rules(folders)]


def review_of(ctx: Context, snapshot: Snapshot, contents: Contents, rules: list[Rule], allow: Patterns) -> Review:
    review = Review(ctx, rules, allow)
    for carried in contents.carried:
        source = snapshot.recipe.sources[carried.record.dest]
        # It was the user's own run that read the folder, wherever that is.
        folder = runs.recipe_folder(ctx.store, snapshot)
        access = Access(folder, (Path(folder or "", source.path or ""),))
        review.source(access, source, carried.record, carried.entries)
    for name, sha256 in contents.patches.values():
        review.patch(name, sha256)
    for key, origin in origins_of(contents.run.recipe).items():
        is_public = is_usual_url(origin, ctx.settings) or (key == "container.image" and not registry_of(origin))
        if rule := first_match([rule for rule in rules if rule.is_secret or not is_public], origin.encode()):
            review.add(key, f"holds {rule.what}, and a replay needs it unchanged")
    review_downloads(review, snapshot.lock.recorded, contents.recorded)
    return review


def origins_of(recipe: Recipe) -> dict[str, str]:
    found = {"container.image": recipe.container.image, "container.rootfs": recipe.container.rootfs}
    for dest, source in recipe.sources.items():
        found[f"input.{dest}" if dest else "source"] = source.git or source.url
    return {key: origin for key, origin in found.items() if origin}
