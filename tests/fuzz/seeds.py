"""Well-formed inputs from which each fuzzer starts."""

import pickle
import textwrap
from collections.abc import Callable
from pathlib import Path

from readers import messages, snapshots


def settings() -> list[bytes]:
    return [
        b"backing=segments,page_size=4MiB,sites=off,collect=1,cupti=0,backend_name=native",
        b"holder_seconds=0.5, out=/tmp/a b ,intended=train.py:41,dump_signal=SIGUSR1",
        b"spill=8GiB,check=on,watch=0,warn=1,metrics=m.prom,user_code=src,library_code=lib",
        b"7.5GiB",
        b"8 gb",
    ]


def log() -> list[bytes]:
    texts = [message for message, _ in messages.CASES.values()]
    texts.append(textwrap.indent(textwrap.fill(texts[0], 30), "[rank3]: 10:00:01 \x1b[31m"))
    return [text.encode() for text in texts] + [texts[0].encode("utf-16")]


def pickles() -> list[bytes]:
    values = [snapshots.pinned(), snapshots.legacy(), snapshots.training(8, keep=True)]
    return [pickle.dumps(value, protocol) for value in values for protocol in (0, 2, 5)]


def dumps() -> list[bytes]:
    samples = sorted(Path(__file__).parents[1].glob("snapshot/samples/*.glassheap.json"))
    assert samples, "the sample dumps have moved"
    return [path.read_bytes() for path in samples]


def traces() -> list[bytes]:
    rows = "op,id,bytes,stream\na,1,512,0\na,2,4194304,7\nf,1,512,0\nf,2,4194304,7\n"
    recording = "glassheap-trace,1\nsite,2,a.py:1\na,64,512,0,0,2\nstep\nr,64,7\nf,64\nend\n"
    texts = [rows, rows.replace(",", ";").replace("\n", "\r\n"), recording]
    return [*map(str.encode, texts), rows.encode("utf-16"), pickle.dumps(snapshots.pinned())]


SEEDS: dict[str, Callable[[], list[bytes]]] = {
    "pickle": pickles,
    "dump": dumps,
    "trace": traces,
    "log": log,
    "settings": settings,
}
