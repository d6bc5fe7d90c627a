"""What a stranger's bundle may do only on the user's word."""

from __future__ import annotations

import json
import shlex
from urllib.parse import urlsplit

from labs.inputs.access import is_usual_url, local_path
from labs.inputs.download import without_credentials
from labs.model.errors import UsageError
from labs.model.lock import LockKey
from labs.model.recipe import Recipe
from labs.model.settings import shown_host
from labs.sharing.bundle.origins import is_local, registry_of
from labs.sharing.bundle.reader import Bundle
from labs.store.context import Context

_SUBMODULES = "fetch submodules"
"""Their URLs are not in the bundle, so each is checked when the repository that names it has been read."""


def needs(ctx: Context, bundle: Bundle, recipe: Recipe) -> list[str]:
    """What takes the user's consent, each as words that complete "the bundle would ..."."""
    container, held = recipe.container, {member.sha256 for member in bundle.downloads.values()}
    found = [f"give the GPU to its step {step.name!r}" for step in recipe.steps if step.gpu]
    if recipe.platform.is_windows and bundle.run.engine != "wine":  # a run under Wine is replayed there
        found.append("build a Windows image, whose installers can use the network")
    urls = []
    for dest, source in recipe.sources.items():
        # A carried commit needs no fetch, but a bisect of it does.
        if not (is_local(source) or source.sha256 in held or (dest in bundle.trees and ctx.offline)):
            urls.append(source.git or source.url)
    for key, entry in bundle.run.lock.recorded.items():
        url = LockKey.parse(key).url
        if (entry.sha256 or entry.refs) and entry.sha256 not in held and not is_usual_url(url, ctx.settings):
            found.append(f"fetch the steps' downloads from {shown_host(urlsplit(url).netloc)}")
    entries = bundle.run.lock.entries.values()
    has_tools = bool(held) and all(file.sha256 in held for entry in entries for file in entry.files)
    if not (has_tools and ctx.offline):
        is_fetched = container.rootfs and local_path(container.rootfs) is None
        urls.append(container.rootfs if is_fetched else None)
        registry = registry_of(container.image or "")
        if registry and registry not in ctx.settings.mirrors.registries:
            found.append(f"fetch an image from {registry}")
        has_own_root = container.rootfs or "/" in (container.image or "")
        if has_own_root and (container.apt or any(spec.apt for spec in recipe.tools.values())):
            found.append("fetch packages from wherever the apt settings in its root file system say")
    return [*dict.fromkeys(found)] + [
        f"fetch {without_credentials(url)}" for url in urls if url and not is_usual_url(url, ctx.settings)
    ]


def require_consent(ctx: Context, bundle: Bundle, recipe: Recipe, *, trust: bool) -> bool:
    """Refuse a bundle that lacks the consent it needs, and return whether its submodules may come from anywhere.

    `recipe` has the user's own changes, which need no consent. Consent lasts, for these exact contents.
    """
    asked = needs(ctx, bundle, bundle.run.recipe)
    record = ctx.store.home / "consent" / f"{bundle.digest}.json"
    given = json.loads(record.read_bytes()) if record.exists() else []
    if trust:
        given = sorted({*given, *asked, _SUBMODULES})
        ctx.store.write(record, json.dumps(given).encode())
    if remaining := [need for need in needs(ctx, bundle, recipe) if need in asked and need not in given]:
        raise UsageError(
            f"{bundle.path} needs your consent, because it would:" + "".join(f"\n  {need}" for need in remaining),
            f"Read the recipe.toml in it. If you trust it: lab run {shlex.quote(str(bundle.path))} --trust",
        )
    return _SUBMODULES in given
