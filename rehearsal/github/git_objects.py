"""Files and folders as GraphQL objects."""

from typing import Any

from rehearsal.github.store import SUBMODULE_MODE, Entry, Store, Tree

MAX_BLOB_BYTES = 512_000


def object_at(store: Store, tree: Tree, path: str) -> dict[str, Any] | None:
    if path in tree:
        return None if tree[path].mode == SUBMODULE_MODE else _blob_node(store, tree[path])
    inside = _within(tree, path)
    return folder_node(store, inside) if inside else None


def folder_node(store: Store, tree: Tree) -> dict[str, Any]:
    def entry(name: str) -> dict[str, Any]:
        oid = tree[name].blob if name in tree else store.add_tree(_within(tree, name))
        return {"name": name, "oid": oid, "object": lambda _: object_at(store, tree, name)}

    names = sorted({path.partition("/")[0] for path in tree})
    return {"__typename": "Tree", "oid": lambda _: store.add_tree(tree), "entries": lambda _: [*map(entry, names)]}


def _within(tree: Tree, folder: str) -> Tree:
    return {path.removeprefix(f"{folder}/"): entry for path, entry in tree.items() if path.startswith(f"{folder}/")}


def _blob_node(store: Store, entry: Entry) -> dict[str, Any]:
    content = store.content(entry)
    text = None if b"\0" in content else content[:MAX_BLOB_BYTES].decode(errors="replace")
    return {
        "__typename": "Blob",
        "oid": entry.blob,
        "text": text,
        "isTruncated": len(content) > MAX_BLOB_BYTES,
        "byteSize": len(content),
    }
