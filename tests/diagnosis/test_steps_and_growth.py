"""Steps and growth in real PyTorch programs that were not changed for it."""

import textwrap

import pytest

from support import run_forked

MIB = 1 << 20
PRELUDE = """\
import collections, json, threading, torch, glassheap
from torch import nn
def mlp(depth=4, width=256):
    layers = [m for _ in range(depth) for m in (nn.Linear(width, width), nn.ReLU())]
    return nn.Sequential(*layers, nn.Linear(width, width)).cuda()
def batch(rows=1024):
    return torch.randn(rows, 256, device="cuda")
def train(model, optimizer):
    loss = model(batch()).square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    return loss
model = mlp()
optimizer = torch.optim.Adam(model.parameters(), foreach=False)
"""
EPILOGUE = "print(json.dumps((glassheap.last_oom() or glassheap.report()).to_dict()))\n"
IMPORTS = ("torch", "torch._dynamo")  # Making an optimizer imports the second.


def report_of(body, **options):
    source = PRELUDE + textwrap.dedent(body) + EPILOGUE
    return run_forked(source, imports=IMPORTS, **options).json()


def findings(report):
    return report["devices"][0]["findings"]


HEALTHY = {
    "training": (30, "for _ in range(30): train(model, optimizer)\n"),
    "epochs with evaluation": (
        45,
        """
        for epoch in range(3):
            order = torch.randperm(100, device="cuda")
            for _ in range(10): train(model, optimizer)
            with torch.no_grad():
                for _ in range(5): model(batch()).argmax(1)
        """,
    ),
    "data moved piece by piece": (
        20,
        """
        pieces = [batch() for _ in range(40)]
        for piece in pieces[:20]: model(piece).sum().backward()
        """,
    ),
    "layers written out by hand": (
        20,
        """
        weights = [torch.randn(256, 256, device="cuda", requires_grad=True) for _ in range(12)]
        for _ in range(20):
            x = batch()
            for weight in weights: x = (x @ weight).relu()
            x.sum().backward()
        """,
    ),
    "a model called and nothing else": (
        25,
        """
        x = batch()
        with torch.no_grad():
            for _ in range(25): model(x)
        """,
    ),
    "a model that ends with an activation, and nothing else": (
        25,
        """
        x, features = batch(), model[:-1]
        with torch.no_grad():
            for _ in range(25): features(x)
        """,
    ),
    "convolutions, which take workspaces, and nothing else": (
        25,
        """
        layers = [m for _ in range(6) for m in (nn.Conv2d(32, 32, 3, padding=1), nn.ReLU())]
        net, x = nn.Sequential(*layers).cuda(), torch.randn(8, 32, 64, 64, device="cuda")
        with torch.no_grad():
            for _ in range(25): net(x)
        """,
    ),
    "a buffer that has filled": (
        60,
        """
        replay = collections.deque(maxlen=40)
        for _ in range(60): replay.append(batch() * 2)
        """,
    ),
    "a cache that each request resets": (
        180,
        """
        with torch.no_grad():
            for length in (20, 40, 30, 90):
                cache = batch(1)
                for _ in range(length): cache = torch.cat([cache, model(batch(64))])
        """,
    ),
    "marked steps": (
        6,
        """
        for _ in range(6):
            for _ in range(4): train(model, optimizer)
            glassheap.step()
        """,
    ),
    "serving on a thread for each request": (
        20,
        """
        def serve(): batch().softmax(1).topk(3)
        for _ in range(20):
            thread = threading.Thread(target=serve)
            thread.start()
            thread.join()
        """,
    ),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_counts_steps_and_raises_no_alarm(name):
    steps, body = HEALTHY[name]
    report = report_of(body)
    assert findings(report) == []
    assert report["steps"] == pytest.approx(steps, abs=1)


LEAK = """
history = []
with torch.no_grad():
    for _ in range(40): history.append(model(batch()))
"""
LEAKING_LINE = f"script.py:{PRELUDE.count(chr(10)) + 4}"


def test_gives_the_rate_and_the_steps_left():
    (finding,) = findings(report_of(LEAK))
    assert (finding["kind"], finding["where"]) == ("growth", LEAKING_LINE)
    assert finding["holder"].startswith("history")
    assert finding["bytes"] == 40 * MIB
    assert (finding["bytes_per_step"], finding["blocks_per_step"]) == (MIB, 1)
    assert 930 < finding["steps_left"] < 984


def test_an_intended_line_is_listed_but_is_no_finding():
    report = report_of(LEAK, settings=f"intended={LEAKING_LINE}")
    assert findings(report) == []
    assert [row["intended"] for row in report["devices"][0]["growing"]] == [True]


def test_losses_summed_with_their_graphs_fill_the_host():
    report = report_of(
        """
        model, total = mlp(depth=20, width=8), 0
        for _ in range(400):
            loss = model(torch.ones(4, 8, device="cuda")).sum()
            loss.backward()
            total += loss
        """
    )
    (finding,) = findings(report)
    assert (finding["kind"], finding["bytes_per_step"]) == ("growth", 0)
    assert "total" in finding["holder"]
    assert finding["host_bytes_per_step"] > 4096


@pytest.mark.parametrize(
    "forward", ["deep(x)", "for layer in deep: x = layer(x).tanh()"], ids=["module", "by hand"]
)
def test_a_deep_forward_pass_is_not_growth(forward):
    report = report_of(
        f"""
        deep, x = mlp(depth=60), batch(32768)
        try:
            {forward}
        except torch.OutOfMemoryError:
            pass
        """
    )
    assert [finding["kind"] for finding in findings(report)] == ["working_set"]
    assert report["steps"] == 0


def test_names_what_the_peak_is_made_of():
    report = report_of("for _ in range(3): train(model, optimizer)\n")
    (device,) = report["devices"]
    roles = device["working_set"]["roles"]
    parameters = 5 * (256 * 256 + 256) * 4
    assert sum(roles.values()) == device["peak_live"]
    assert (roles["parameters"], roles["optimizer_state"]) == (parameters, 2 * parameters)
    assert roles["workspaces"] >= 2 * MIB
    assert roles["activations"] >= 3 * MIB
