"""report.html in Debian's chromium, and the files beside it."""

import csv
import hashlib
import json
import shutil
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect, sync_playwright


@pytest.fixture(scope="module")
def browser():
    assert shutil.which("chromium"), "install Debian's chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def open_report(browser):
    page = browser.new_page(viewport={"width": 1400, "height": 900})
    faults = []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url.endswith("/report.html") or faults.append(request.url))

    def opened(folder):
        page.goto((folder / "report.html").as_uri())
        return page

    yield opened
    page.close()
    assert faults == []


def test_figures_are_those_of_the_result(open_report, traced):
    folder, result = traced
    page = open_report(folder)
    expect(page.locator("#figure-latency")).to_contain_text(f"{result['latency_cycles']:,} cycles")
    expect(page.locator("#figure-throughput")).to_contain_text(f"{result['interval_cycles']:,} cycles")
    expect(page.locator("#figure-area")).to_contain_text(f"{result['area_mm2']:.3g} mm")
    expect(page.locator("#bottleneck")).to_contain_text(result["bottleneck"]["name"])
    expect(page.locator("#origin")).to_contain_text(hashlib.sha256((folder / "a<b>.onnx").read_bytes()).hexdigest())
    # Stages wear out reram.
    warnings = 0 if not result["stages"] else 2 if result["hardware"]["cell"] == "reram" else 1
    expect(page.locator(".warning")).to_have_count(warnings)
    assert page.evaluate("data.result") == {name: value for name, value in result.items() if name != "runtime"}


def test_pointing_shows_a_tile_and_lights_up_routes(open_report, traced, awkward_name):
    folder, _ = traced
    page = open_report(folder)
    x, y = json.loads((folder / "mapping.json").read_text())["map_dict"]["0,0,0,0"]["position"]
    tile = page.locator(f".tile[data-at='{x},{y}']:visible")
    tile.hover()
    for text in (f"Unit 0,0,0,0: {awkward_name}", "xbar_icfg", "rescale", "input inlet"):
        expect(page.locator("#details")).to_contain_text(text)
    tile.click()
    page.locator("#flows li").first.hover()
    expect(page.locator(".routes path")).to_have_count(1)
    page.locator("#layer-list li").first.hover()
    assert page.locator(".routes path").count() > 1
    page.select_option("#colour", "fill")
    expect(tile.locator("text")).to_contain_text("%")
    expect(page.locator("#x")).to_have_count(0)


def test_stages_can_be_stepped_through(open_report, traced):
    folder, result = traced
    page = open_report(folder)
    for index, stage in enumerate(result["stages"]):
        if index > 0:
            page.click("#later")
        expect(page.locator(".tile:visible")).to_have_count(stage["tiles"])
    assert page.locator("#stepper").is_visible() == bool(result["stages"])


def test_a_table_sorts_both_ways(open_report, traced):
    folder, result = traced
    page = open_report(folder)
    macs = sorted(layer["macs"] for layer in result["layers"])
    for wanted in (macs[::-1], macs):
        page.locator("#table-layers").get_by_role("button", name="MACs").click()
        expect(page.locator("#table-layers td:nth-child(8)")).to_have_text([f"{count:,}" for count in wanted])


def test_the_chip_that_it_shows_loads_again(open_report, traced, tilecast, tmp_path):
    folder, result = traced
    (tmp_path / "chip.yaml").write_text(open_report(folder).inner_text("#chip"))
    tilecast("run", "--frames", 1, "--arch", tmp_path / "chip.yaml", "-o", tmp_path)
    assert json.loads((tmp_path / "result.json").read_text())["arch"] == result["arch"] | {"name": "chip"}


def test_opens_without_a_simulation_and_with_nothing_on_tiles(open_report, tilecast, tmp_path):
    tilecast("map", "-o", tmp_path / "map")
    page = open_report(tmp_path / "map")
    page.locator(".tile").first.hover()
    expect(page.locator("#bottleneck")).to_contain_text("not been simulated")
    everything = "mapping.host_operators=[Conv, Gemm, Add, MaxPool, Flatten]"
    tilecast("run", "--frames", 1, "--trace", "--set", everything, "-o", tmp_path / "host")
    expect(open_report(tmp_path / "host").locator("#table-host_operators")).to_contain_text("Gemm")


def test_tables_and_floor_plan_are_files_too(traced, awkward_name):
    folder, result = traced

    def rows(name):
        with (folder / f"tables/{name}.csv").open(newline="") as file:
            return list(csv.DictReader(file))

    assert rows("layers")[0]["name"] == "'" + awkward_name
    assert sum(float(row["energy_uj"]) for row in rows("energy")) == pytest.approx(result["energy_uj"])
    assert all(0 < int(row["high_water_pixels"]) <= int(row["pixels"]) for row in rows("buffers"))
    mapping = json.loads((folder / "mapping.json").read_text())
    for table, flows, field in (
        ("links", "flows", "bytes_per_frame"),
        ("weight_links", "weight_flows", "bytes_per_batch"),
    ):
        between_routers = [row for row in rows(table) if row["from"].startswith("router") and "router" in row["to"]]
        assert sum(int(row[field]) for row in between_routers) == sum(
            flow[field] * len(flow["links"]) for flow in mapping[flows]
        )
    assert [row["name"] for row in rows("memories")] == list(result["arch"].get("memories", []))
    plan = ElementTree.parse(folder / "floor.svg").getroot()
    assert awkward_name in "".join(plan.itertext())
    assert len(plan.findall(".//*[@class='dies']/*")) == len(rows("dies"))
    assert len(plan.findall(".//*[@class='dead-link']")) == result["faults"]["links"]


def test_sweep_page(open_report, cli, tmp_path, awkward_name):
    (tmp_path / "a<b>.onnx").write_bytes(cli.model.read_bytes())
    vary = ["--vary", "noc.link_bits=0,16,64,256", "--vary", "noc.router_cycles=1,9"]
    rows = cli.rows("a<b>.onnx", "--set", f"name={json.dumps(awkward_name)}", *vary)
    front = [row for row in rows if row["pareto"] == "true"]
    page = open_report(tmp_path / "out")
    expect(page.locator("#points tbody tr")).to_have_count(8)
    expect(page.locator("circle")).to_have_count(6)
    expect(page.locator("circle.pareto")).to_have_count(len(front))
    page.select_option("#up", "energy_uj")
    page.check("#log")
    page.locator("circle.pareto").last.focus()
    expect(page.locator("#details pre")).to_have_text(front[-1]["command"])
    expect(page.locator("#x")).to_have_count(0)


def test_page_warns_of_analog_error(open_report, cli, tmp_path):
    cli("run", "--frames", 1, "--set", "tile.analog=on")
    expect(open_report(tmp_path / "out").locator("#analog")).to_contain_text("scores: exact")
