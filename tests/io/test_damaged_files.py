"""Whatever is done to a file, reading it gives a table or an error that names the file."""

import json
import random
import re
import warnings

import networkx as nx
import pytest

from graphssl.io.networks.edges import read_table_edges
from graphssl.io.tables.reading import read_table
from graphssl.io.tables.table import ReadOptions

N_DAMAGED = 120
ROWS = [{"id": at, "text": f'A "note", no. {at}', "label": "ab"[at % 2]} for at in range(1, 6)]
GRAPH = nx.path_graph("12345")
nx.set_node_attributes(GRAPH, {"1": "a", "5": "b"}, "side")
VALUES = [{"choices": ["a", "b"]}, {"taxonomy": [["a", "b"]]}, {"rating": 3}, {"choices": ["a"]}, {"text": ["a"]}]
TASKS = [
    {
        "id": row["id"],
        "data": {"text": row["text"]},
        "annotations": [{"result": [{"from_name": "label", "value": value}]}] * 2,
    }
    for row, value in zip(ROWS, VALUES, strict=True)
]
OWN = {"annotation_id": 1, "annotator": 1, "lead_time": 0.5}
TABLES = {
    "a.csv": 'id,text,label\n1,"A ""note"", long",a\n2,"Two\nlines",\n3,Plain,b\n',
    "a.tsv": 'id\ttext\tlabel\n1\t"Urgent" note\ta\n2\t5" long\t\n3\tPlain\tb\n',
    "fasttext.txt": "__label__a __label__b One note.\nAnother.\n__label__b A third.\n",
    "a.jsonl": "\n".join(
        json.dumps(row | {"label": [row["label"]], "at": {"x": [1, 2.5]}, "answer": "accept"}) for row in ROWS
    ),
    "columns.json": json.dumps({name: {str(row["id"]): row[name] for row in ROWS} for name in ROWS[0]}),
    "split.json": json.dumps({"columns": list(ROWS[0]), "data": [list(row.values()) for row in ROWS]}),
    "tasks.json": json.dumps(TASKS),
    "min.json": json.dumps([row | OWN | {"id": 1, "label": [value]} for row, value in zip(ROWS, VALUES, strict=True)]),
    "a.ris": "TY  - JOUR\nTI  - One\nAB  - Long\nnote\nLB  - a\nER  - \n\nTY  - BOOK\nT1  - Two\nUR  - x;y\nER  - \n",
    "a.gml": "\n".join(nx.generate_gml(GRAPH)),
    "a.graphml": "\n".join(nx.generate_graphml(GRAPH)),
}
EDGES = {
    "edges.txt": "# A comment\n1 2 {'weight': 4}\n2 3 {}\n4 5 {'weight': 0.5}\n",
    "matrix.csv": ",1,2,3,4\n1,0,1,0,0\n2,1,0,2.5,0\n3,0,2.5,0,1\n4,0,0,1,0\n",
    "a.mtx": "%%MatrixMarket matrix coordinate real symmetric\n%\n5 5 3\n2 1 1\n3 2 2.5e0\n5 4 1\n",
}
JUNK = [*(bytes([each]) for each in b'"\n\r\t,;[]{}<>&\\ -.e0\0\xff'), b"9" * 30, b"\\ud800", b"&#55296;", b"1e999"]
OTHER_VALUES = [None, True, 7, 10**30, 0.5, "", "x", [], {}, [[]], [None], [{}], {"choices": 1}, ["a", 1], {"a": {}}]


def damaged(content, random):
    """The content cut short, or with a part replaced, dropped or repeated."""
    at = random.randrange(len(content))
    part = content[at : at + random.choice([1, 1, 5, 40])]
    start, end = content[:at], content[at + len(part) :]
    return random.choice([start, start + end, start + part + part + end, *[start + random.choice(JUNK) + end] * 3])


def retyped(value, random):
    """Valid JSON in which one value is of another type, which damaged bytes seldom give."""
    if not (value and isinstance(value, dict | list)) or random.random() < 0.15:
        return random.choice(OTHER_VALUES)
    key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = retyped(value[key], random)
    return value


@pytest.mark.parametrize("name", TABLES | EDGES)
def test_a_damaged_file_is_read_or_is_named_in_one_error(tmp_path, name):
    path, text, generator, faults = tmp_path / name, (TABLES | EDGES)[name], random.Random(name), []
    (tmp_path / "nodes.csv").write_text("id,label\n1,a\n2,\n3,\n4,\n5,b\n")
    nodes = read_table(tmp_path / "nodes.csv", "label", ReadOptions())
    contents = [text.encode(), *(damaged(text.encode(), generator) for _ in range(N_DAMAGED))]
    if ".json" in name:
        whole = f"[{text.replace(chr(10), ',')}]" if name.endswith("l") else text
        contents += [json.dumps(retyped(json.loads(whole), generator)).encode() for _ in range(N_DAMAGED)]
    for content in contents:
        path.write_bytes(content)
        try:
            with warnings.catch_warnings(action="ignore"):
                if name in EDGES:
                    edges = read_table_edges(nodes, 0, path, ReadOptions(), (), None).edges
                    assert {*edges.source, *edges.target} <= set(range(5))
                else:
                    table = read_table(path, "label", ReadOptions())
                    table.cells.validate(full=True)
                    assert len(table.cells) == len(table) > 0 or not table.names
        except ValueError as error:
            faults.append((content, str(error)))
    assert [fault for fault in faults if not re.search(re.escape(name), fault[1])] == []
    assert contents[0] not in dict(faults)
