"""report.html in Debian's chromium, and the files beside it."""

import csv
import hashlib
import json
import re
import shutil
from itertools import accumulate
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from playwright.sync_api import expect, sync_playwright


@pytest.fixture(scope="module")
def browser():
    assert shutil.which("chromium"), "install Debian's chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def open_report(browser):
    """Each page must fit a wide and a narrow window, and leave nothing on the console."""
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    faults = []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on(
        "request", lambda request: request.url.endswith(("/report.html", "/diff.html")) or faults.append(request.url)
    )

    def opened(folder, name="report.html", width=1280):
        page.set_viewport_size({"width": width, "height": 900})
        page.goto((folder / name).as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield opened
    page.close()
    assert faults == []


WIDTHS = pytest.mark.parametrize("width", [1280, 400])


@WIDTHS
def test_pictures_show_the_result(open_report, traced, width):
    folder, result = traced
    page = open_report(folder, width=width)
    for name, field in ("energy", "energy_by_part_uj"), ("area", "area_by_part_mm2"):
        largest, second = sorted(result[field].values(), reverse=True)[:2]
        bars = [bar.bounding_box()["width"] for bar in page.locator(f"#{name}-parts .bar").all()]
        assert bars[1] / bars[0] == pytest.approx(second / largest, abs=0.02)
    expect(page.locator("#power")).to_contain_text(f"peak {result['peak_power_w']:.3g} W")
    expect(page.locator("#path-bar span")).to_have_count(len(result["latency_path"]))
    assert page.locator("circle.bottleneck:visible").count() > 0
    expect(page.locator(".scale:visible")).to_contain_text(f"{result['arch']['noc']['link_bits'] // 8} GB/s")
    swatch = page.locator("#layer-list .swatch").first.evaluate("(one) => getComputedStyle(one).backgroundColor")
    stripe = page.locator(".tile", has_text=re.compile("^0")).first.locator("rect").first
    assert stripe.evaluate("(one) => getComputedStyle(one).fill") == swatch
    page.select_option("#colour", "power")
    expect(page.locator("#legend")).to_contain_text("W that it draws")
    watts = dict(page.locator(".tile").evaluate_all("(all) => all.map(({ dataset }) => [dataset.at, +dataset.power])"))
    assert 0.5 * result["power_w"] < sum(watts.values()) < result["power_w"]
    bars = [
        float(page.locator(f"#timeline rect.{state}").first.get_attribute("width")) for state in ("busy", "starved")
    ]
    assert bars == pytest.approx([240 * result["layers"][0][f"{state}_share"] for state in ("busy", "starved")])


@WIDTHS
def test_advice_and_diff(open_report, cli, tmp_path, width):
    result, _ = cli.result("run", "--timing-only", "--frames", 1, "--set", "mesh=4x4", "--advise")
    page = open_report(tmp_path / "out", width=width)
    expect(page.locator("#faster tbody tr")).to_have_count(len(result["advice"]))
    expect(page.locator("#oversized tbody tr").first).to_contain_text(result["oversized"][0]["what"])
    cli("sim", "out", "--timing-only", "--frames", 1, "--set", "tile.mvm_cycles=64", "-o", "<b id=x>")
    cli("diff", "out", "<b id=x>", "-o", "diff")
    page = open_report(tmp_path / "diff", "diff.html", width)
    expect(page.locator("#figure-throughput")).to_contain_text("\u221250.0%")
    expect(page.locator("#keys tbody tr").first).to_have_text("tile.mvm_cycles3264+100.0%")
    expect(page.locator("#layers tbody tr")).to_have_count(len(result["layers"]))
    expect(page.locator("#x")).to_have_count(0)


@WIDTHS
def test_repeated_blocks_fold_and_names_stay_apart(open_report, cli, tmp_path, width):
    names = [
        f"/model/encoder/layers/layers.{block}/feed_forward/{part}_projection/MatMul"
        for block in range(13)
        for part in ("up", "down")
    ]
    nodes = [helper.make_node("MatMul", [f"t{i}", "w"], [f"t{i + 1}"], name) for i, name in enumerate(names)]
    ends = [[helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 8])] for name in ("t0", "t26")]
    graph = helper.make_graph(nodes, "deep", *ends, [numpy_helper.from_array(np.eye(8, dtype=np.float32), "w")])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), "deep.onnx")
    cli("run", "deep.onnx", "--timing-only")
    page = open_report(tmp_path / "out", width=width)
    expect(page.locator("#layer-list li")).to_have_count(3)
    expect(page.locator("#timeline .name").last).to_contain_text("12 \u00d7 the 2 layers above")
    expect(page.locator("#path-steps")).to_contain_text("times over the repeated blocks")
    page.locator("#layer-list .fold").click()
    expect(page.locator("#timeline .name")).to_have_count(26)
    shown = [text.split(" ", 1)[1] for text in page.locator("#layer-list li").all_inner_texts()]
    assert len(set(shown)) == 26 and max(map(len, shown)) <= 30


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
    assert sum(int(row["weight_bytes_per_batch"]) for row in rows("links")) == sum(
        int(row["bytes_per_batch"]) for row in rows("weight_links")
    )
    assert max(float(row["power_w"]) for row in rows("power")) <= 1.001 * result["peak_power_w"]
    path = result["latency_path"]
    assert [step["start"] for step in path] + [result["latency_cycles"]] == [
        0,
        *accumulate(step["cycles"] for step in path),
    ]
    plan = ElementTree.parse(folder / "floor.svg").getroot()
    assert awkward_name in "".join(plan.itertext())
    assert len(plan.findall(".//*[@class='dies']/*")) == len(rows("dies"))
    assert len(plan.findall(".//*[@class='dead-link']")) == result["faults"]["links"]


@WIDTHS
def test_search_page(open_report, cli, tmp_path, width):
    vary = ["--vary", "tile.mvm_cycles=16,32,64", "--vary", "noc.vcs=1,2", "--limit", "area_mm2<=50"]
    cli("search", cli.model, cli.float_model, "--frames", 1, *vary, "--budget", 4)
    page = open_report(tmp_path / "out", width=width)
    expect(page.locator("#best tbody tr")).to_have_count(3)
    expect(page.locator("#effects tbody tr").first).to_contain_text("tile.mvm_cycles")
    expect(page.locator("#limits")).to_contain_text("\u2264 50")
    expect(page.locator("circle.best")).to_have_count(1)
    expect(page.locator("#points tbody tr")).to_have_count(4)


@WIDTHS
def test_sweep_page(open_report, cli, tmp_path, awkward_name, width):
    (tmp_path / "a<b>.onnx").write_bytes(cli.model.read_bytes())
    vary = ["--vary", "noc.link_bits=0,16,64,256", "--vary", "noc.router_cycles=1,9"]
    rows = cli.rows(
        "a<b>.onnx", "--set", f"name={json.dumps(awkward_name)}", *vary, "--frames", 1, "--limit", "area_mm2<=53"
    )
    front = [row for row in rows if row["pareto"] == "true"]
    page = open_report(tmp_path / "out", width=width)
    expect(page.locator("#points tbody tr")).to_have_count(8)
    assert max(row.bounding_box()["height"] for row in page.locator("#points tbody tr").all()) < 32
    expect(page.locator("#points .beyond")).to_have_count(sum("above the limit" in row["status"] for row in rows))
    expect(page.locator("#plot .limit")).to_have_count(1)
    expect(page.locator(".front > div").first).to_contain_text("link_bits=16")
    expect(page.locator("circle")).to_have_count(6)
    expect(page.locator("circle.pareto")).to_have_count(len(front))
    page.select_option("#up", "energy_uj")
    page.check("#log")
    page.locator("circle.pareto").last.focus()
    expect(page.locator("#details pre")).to_have_text(front[-1]["command"])
    page.select_option("[data-key='noc.link_bits']", "64")
    expect(page.locator("circle")).to_have_count(2)
    page.check("#every-figure")
    expect(page.locator("#points thead")).to_contain_text("flit hops")
    page.locator("#points tbody button").last.click()
    expect(page.locator("#details pre:visible")).to_have_text(rows[5]["command"])
    expect(page.locator("#x")).to_have_count(0)


def test_page_warns_of_analog_error(open_report, cli, tmp_path):
    cli("run", "--frames", 1, "--set", "tile.analog=on")
    expect(open_report(tmp_path / "out").locator("#analog")).to_contain_text("scores: exact")


@WIDTHS
def test_a_language_models_page_is_about_tokens(open_report, cli, tmp_path, width):
    np.load(Path(__file__).parents[1] / "peer/exported/models.npz")["gpt2"].tofile("model.onnx")
    np.save("prompt.npy", [1, 2, 3])
    words = ["--tokens", "prompt.npy", "--new", 4, "--context", 500, "--set", "tile.matrix_macs=16"]
    cli("generate", "model.onnx", "--timing-only", "--set", "mapping.effort=basic", *words)
    page = open_report(tmp_path / "out", width=width)
    expect(page.locator("#figures")).to_contain_text("after a prompt of 3")
    expect(page.locator("#tokens svg")).to_contain_text("500")
    assert page.locator("#tokens svg").bounding_box()["width"] <= 520
    expect(page.locator("body")).to_contain_text("A token waits for the one before")
    expect(page.locator("body")).not_to_contain_text("mapping.replicate=true")
    expect(page.locator("body")).to_contain_text("their area is that of integer lanes")
