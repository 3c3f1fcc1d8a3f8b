"""`glassheap map --html`, in Chromium."""

import json
import pickle

import pytest
from playwright.sync_api import expect
from readers.snapshots import crowded, pinned, snapshot, stack, training
from usage.loops import train

from support import REPOSITORY, glassheap, run_forked

MARKUP = "<!--<script><img src=x onerror=document.title='ran'>&amp;\"'"


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page(viewport={"width": 1280, "height": 900}, offline=True)


@pytest.fixture
def show(tab, tmp_path):
    """Opens a snapshot's or a dump's page, which may raise no error and ask for no other file."""
    path = tmp_path / "map.html"
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: faults.append(message.text),
        "request": lambda request: request.url == path.as_uri() or faults.append(request.url),
    }

    def open_page(value):
        data = value if isinstance(value, str) else pickle.dumps(value)
        glassheap("map", "-", "--html", path, stdin=data).ok()
        tab.goto(path.as_uri())
        assert tab.get_attribute("html", "data-ready") == "true"
        return tab

    for name, listener in listeners.items():
        tab.on(name, listener)
    yield open_page
    for name, listener in listeners.items():
        tab.remove_listener(name, listener)
    assert faults == []


def picture(page):
    return page.eval_on_selector("#map", "canvas => canvas.toDataURL()")


def test_verdict_comes_first_and_hover_describes_a_block(show):
    page = show(pinned())
    first = page.locator("section").first
    expect(first).to_contain_text("Out of memory: 500.00 MiB wanted at train.py:30")
    expect(first.locator(".finding").first).to_contain_text("Fragmentation")
    expect(first).to_contain_text("Glassheap would have served it")

    page.hover("#map", position={"x": 2, "y": 38})
    for words in ["2.00 MiB live, pinning", "train.py:20", "0 allocations ago", "main.py:3"]:
        expect(page.locator("#tooltip")).to_contain_text(words)
    page.hover("#map", position={"x": 400, "y": 38})
    expect(page.locator("#tooltip")).to_contain_text("398.00 MiB cached")

    page.click("#zoom-in")
    page.dblclick("#map", position={"x": 400, "y": 38})
    expect(page.locator("#zoom-reset")).to_have_text("8\xd7")


def test_a_request_that_spilled_is_no_oom(show):
    result = run_forked("import torch; torch.empty(1 << 29, device='cuda')", settings="spill=2GiB")
    page = show(result.ok().dumps("spill")[0].read_text())
    expect(page.locator("#headline")).to_contain_text("Had to spill: 2.00 GiB wanted at script.py")
    expect(page.locator("#badges")).to_contain_text("at the first spill")


def test_keyboard_table_colours_and_themes(show):
    page = show(pinned())
    seen = [picture(page)]
    page.focus("#map")
    for key, words in [("p", "2.00 MiB live"), ("ArrowRight", "398.00 MiB"), ("End", "300.00 MiB")]:
        page.keyboard.press(key)
        expect(page.locator("#details")).to_contain_text(words)
    page.keyboard.press("Enter")
    expect(page.locator("tr.chosen")).to_contain_text("train.py:5")
    page.keyboard.press("Escape")
    assert picture(page) == seen[0]

    names = page.locator("#sites tbody button")
    expect(names).to_have_text(["train.py:10", "train.py:5", "train.py:20"])
    page.get_by_role("button", name="Live", exact=True).press("Enter")
    expect(names).to_have_text(["train.py:5", "train.py:20", "train.py:10"])

    for control in [names.nth(1), page.locator("#by-site"), page.locator("#theme")]:
        control.click()
        assert picture(page) not in seen
        seen.append(picture(page))
    assert page.get_attribute("html", "data-theme") == "dark"


def test_timeline_and_flame_graph(show):
    page = show(training(40, keep=True))
    page.locator("#timeline svg").press("End")
    expect(page.locator("#timeline-note")).to_contain_text("256.00 MiB live")
    boxes = page.locator("#flame button")
    expect(boxes).to_contain_text(["256.00 MiB", "main.py:3", "train.py:12 step \xb7 160.00 MiB"])
    assert boxes.nth(2).bounding_box()["width"] / boxes.first.bounding_box()[
        "width"
    ] == pytest.approx(160 / 256, abs=0.01)
    boxes.nth(2).click()
    expect(boxes).to_have_count(3)
    page.check("#libraries")
    expect(page.locator("#flame")).to_contain_text("linear.py:125")


@pytest.mark.parametrize(
    ("steps", "age"), [(8, "from the latest step"), (10, "2 steps"), (0, "unknown: no steps")]
)
def test_a_blocks_age_in_a_dump(show, steps, age):
    dump = json.loads((REPOSITORY / "tests/snapshot/samples/format1.glassheap.json").read_text())
    for segment in dump["devices"][0]["heap"]["segments"]:
        for block in segment["blocks"]:
            block[3] = 7  # The eighth step.
    page = show(json.dumps(dump | {"steps": steps}))
    page.locator("#map").press("Home")
    expect(page.locator("#details")).to_contain_text(f"Age{age}")


def test_names_stay_text(show):
    value = pinned()
    value["segments"][0]["blocks"][0]["frames"] = stack(20, f"/{MARKUP}.py", f"</script>{MARKUP}")
    page = show(value)
    page.click("#by-site")
    page.locator("#map").press("p")
    for view in ["#findings", "#sites", "#map-legend"]:
        expect(page.locator(view)).to_contain_text(f"{MARKUP}.py:20")
    expect(page.locator("#details")).to_contain_text(f"</script>{MARKUP}")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_a_hundred_thousand_blocks_on_two_devices(show):
    value = crowded(100_000)
    value["segments"][0]["device"] = 1
    page = show(value)
    page.locator("#map").press("End")
    expect(page.locator("#details")).to_contain_text("KiB")
    expect(page.locator("#sites tbody tr")).to_have_count(200)
    page.get_by_role("button", name="GPU 1").click()
    expect(page.locator("#sites tbody tr")).to_have_count(67)


def test_an_empty_heap(show):
    expect(show(snapshot([])).locator("#map-legend")).to_have_text("No memory is reserved.")


def test_the_curve_of_a_first_step_and_the_modules(show):
    page = show(train("eager", rows=24576).read_text())
    note = page.locator("#curve-note")
    expect(note).to_contain_text("The peak: ")
    expect(note).to_contain_text("activations 768.00 MiB")  # The input and seven outputs.
    expect(page.locator("#curve .layers text").first).to_have_text("layers.0")
    roles = page.eval_on_selector_all("#curve polygon", "all => all.map(one => one.dataset.role)")
    assert {"parameters", "activations"} <= set(roles)
    page.locator("#curve svg").press("Home")
    expect(note).to_contain_text("after aten::linear in layers.0.linear (forward)")

    expect(page.locator("#tensors")).to_contain_text("float32[24576, 1024]")
    before = picture(page)
    page.locator("#groups").get_by_role("button", name="layers.*", exact=True).click()
    expect(page.locator("#clear-site")).to_contain_text("layers.*")
    assert picture(page) != before
