import wordvec


def rows_of(folder):
    return sorted(wordvec.read_vectors(folder).to_table().to_pylist(), key=key)


def key(row):
    return row["id"], row.get("part")


def ids_of(collection):
    return [row["id"] for row in rows_of(collection.folder)]
