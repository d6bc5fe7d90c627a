"""Reading a source, as a run does."""

from labs.inputs.access import Access
from labs.inputs.locker import Locker
from labs.inputs.sources import read_source
from labs.model.lock import EMPTY_LOCK
from labs.model.recipe import Source
from labs.store import objects, trees


class Reader:
    def __init__(self, ctx, folder):
        self.ctx, self.folder, self.lock = ctx, folder, EMPTY_LOCK

    def __call__(self, dest="", **keys):
        self.locker = Locker(self.ctx, self.lock)
        self.record = read_source(self.ctx, self.locker, Access(self.folder), dest, Source(**keys))
        entries = trees.load_tree(self.ctx.store, self.record.tree)
        return {
            entry.path: objects.read_object(self.ctx.store, entry.sha256).decode()
            for entry in entries
            if entry.kind != "folder" and entry.path != ".gitmodules"
        }
