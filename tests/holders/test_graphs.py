"""A finding counts exactly the bytes that its action frees, and blocks get their roles."""

import pytest
from holder_scripts import check

FORWARDS = {
    "plain": "net(x)",
    "in_place_on_view": "in_place(net(x) * 2)",
    "list_of_saved": "net(x)[torch.zeros(2**21, dtype=torch.long, device='cuda'), :1].sum()",
    "custom": "Custom.apply(net(x))",
    "checkpoint": "checkpoint(net, checkpoint(net, x, use_reentrant=False), use_reentrant=False)",
    "reentrant": "checkpoint(net, net(x), use_reentrant=True)",
    "hooks": "hooked(x)",
    "autocast": "torch.autocast('cuda')(net)(x)",
    "compiled": "torch.compile(net, backend='aot_eager')(x)",
}


@pytest.mark.parametrize("name", FORWARDS)
def test_release_frees_what_the_finding_counted(name):
    check(f"""
        from torch.utils.checkpoint import checkpoint
        class Custom(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                ctx.save_for_backward(x.sin())
                ctx.extra = [x.cos()]
                return x * 2
        def in_place(y):
            y[:4096].sigmoid_().mul_(y[4096:].clone())
            return y
        def hooked(x):
            with torch.autograd.graph.saved_tensors_hooks(lambda t: [t.clone()], lambda p: p[0]):
                return net(x)
        net, x = network(), batch()
        try:
            output = {FORWARDS[name]}
            raise ValueError
        except ValueError:
            gc.collect()
        (finding,) = found("lingering_graph")
        assert finding["bytes"] >= 16 * MiB and finding["holder"] == "output", finding
        same(glassheap.release_graph(output), finding["bytes"])
        same(found("lingering_graph"), [])
    """)


def test_exception_counts_only_what_nothing_else_holds():
    check("""
        def fail(shared):
            own, view = block(48), shared[:8]
            raise KeyError
        shared = block()
        try:
            fail(shared)
        except KeyError as error:
            kept = [error]
        (finding,) = found("held_by_exception")
        same((finding["holder"], finding["bytes"]), ("kept[0].<fail>.own", 48 * MiB))
    """)


def test_garbage_counts_what_the_collector_frees():
    check("""
        gc.collect(), gc.disable()
        net, shared = network(), block()
        cycle = [shared, net(batch())]
        cycle.append(cycle)
        del cycle
        (finding,) = found("garbage_cycle")
        before = torch.cuda.memory_allocated()
        gc.collect()
        same(before - torch.cuda.memory_allocated(), finding["bytes"])
    """)


def test_a_sum_of_losses_keeps_nodes_on_the_host():
    check("""
        net, total, x = network(), 0, torch.ones(4, 512, device="cuda")
        for _ in range(100):
            loss = net(x).sum()
            loss.backward()
            total = total + loss
        longest = max(holdings()["held"], key=lambda holding: holding["nodes"])
        same((longest["holder"], longest["passes"]), ("total", 99))  # `loss` has the last one.
    """)


def test_roles():
    check("""
        net = network()
        optimizer = torch.optim.Adam(net.parameters())
        net(batch()).sum().backward()
        optimizer.step()
        other, output = block(), net(batch())
        roles = {role["role"]: len(role["blocks"]) for role in holdings()["roles"]}
        if torch.__version__ < "2.15":  # From then on, no workspace outlives its operator.
            assert roles.pop("workspaces") >= 2
        same(roles, dict(parameters=8, gradients=8, optimizer_state=16, activations=5, other=1))
    """)
