"""Transformers and recurrent models, against onnxruntime. See exported/make.py for the models."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx import helper, numpy_helper

MODELS = np.load(Path(__file__).with_name("exported") / "models.npz")
ENGINES = ["--set", "tile.matrix_macs=64", "--set", "mapping.tiling=dense", "--set", "mapping.effort=basic"]
CROSSBARS = ["--set", "mesh={width: 3, height: 3}", "--set", "mapping.effort=basic"]
BELONG_ON_CHIP = {"Softmax", "LayerNormalization", "ReduceMean", "Erf", "Gelu", "Tanh", "Sigmoid", "LSTM", "GRU", "RNN"}
LEAST_DB = 22


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def tokens(count, seed=0):
    return np.random.default_rng(seed).integers(1, 48, (1, count))


def stored(name):
    MODELS[name].tofile("model.onnx")
    return "model.onnx"


def answers(model, given):
    """With what tilecast supplies by itself."""
    exact = ort.SessionOptions()
    # Without VNNI, onnxruntime's own int8 products would saturate.
    exact.add_session_config_entry("session.x64quantprecision", "1")
    session = ort.InferenceSession(model, exact)
    feeds = dict(given)
    for port in session.get_inputs():
        if port.name in feeds:
            continue
        ids = given["input_ids"]
        usual = {"attention_mask": 0 * ids + 1, "position_ids": np.arange(ids.size)[None], "token_type_ids": 0 * ids}
        is_past = port.name.startswith("past")
        feeds[port.name] = np.zeros((1, port.shape[1], 0, port.shape[3]), np.float32) if is_past else usual[port.name]
    return dict(zip((port.name for port in session.get_outputs()), session.run(None, feeds), strict=True))


def options(flag, given):
    for name, array in given.items():
        np.save(f"{flag}{name}.npy".lstrip("-"), array)
    return [word for name in given for word in (flag, f"{name}=" + f"{flag}{name}.npy".lstrip("-"))]


def worst_db(result, wanted):
    errors = [np.load(Path("out", result["outputs"][name])).reshape(y.shape) - y for name, y in wanted.items()]
    return min(
        10 * np.log10((y**2).sum() / ((e**2).sum() + 1e-20)) for y, e in zip(wanted.values(), errors, strict=True)
    )


def run_whole(cli, model, given, chip=ENGINES, *, calibrates=True):
    calibration = options("--calib", given) if calibrates else []
    result, _ = cli.result("run", model, *options("--input", given), *calibration, "--verify", *chip)
    assert not BELONG_ON_CHIP & {operator["type"] for operator in result["host_operators"]}
    # The host multiplies positions by the frequencies of a rotary embedding.
    assert result["macs"]["host"] <= 0.002 * result["macs"]["device"]
    assert worst_db(result, answers(model, given)) >= LEAST_DB
    return result


def usual_inputs(model):
    every = {
        "input_ids": tokens(12),
        "attention_mask": (np.arange(12) < 9).astype(np.int64)[None],
        "encoder_hidden_states": normal(1, 7, 16),
        "encoder_attention_mask": (np.arange(7) < 5).astype(np.int64)[None],
        "pixel_values": normal(1, 3, 8, 8),
        "x": normal(1, 7, 16),
        "y": normal(1, 5, 16, seed=1),
    }
    graph = onnx.load(model).graph
    given = {port.name: every[port.name] for port in graph.input if port.name in every}
    types = {port.name: helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type) for port in graph.input}
    return {name: array.astype(types[name]) for name, array in given.items()}


@pytest.mark.parametrize("name", MODELS)
def test_an_export_runs_whole_on_the_chip(name, cli):
    model = stored(name)
    given = usual_inputs(model)
    if name == "mistral":
        # Exporters differ over a padded token whose whole window is padding.
        given["attention_mask"][:] = 1
    run_whole(cli, model, given, calibrates=not name.startswith("dynamic"))
    if not name.startswith("dynamic"):
        result, _ = cli.result("infer", model, *options("--input", given))
        assert worst_db(result, answers(model, given)) >= 80


def test_attention_runs_on_crossbars_in_stages(cli):
    assert len(run_whole(cli, stored("bert"), {"input_ids": tokens(12)}, CROSSBARS)["stages"]) > 1


def test_a_past_that_is_given_is_attended_to(cli):
    past = {f"past_key_values.0.{part}": normal(1, 4, 5, 4, seed=seed) for seed, part in enumerate(("key", "value"))}
    given = {"input_ids": tokens(3), "attention_mask": np.ones((1, 8), np.int64), "position_ids": np.array([[5, 6, 7]])}
    whole = run_whole(cli, stored("gpt2"), given | past)
    # The mask and the positions that are supplied allow for it.
    short, _ = cli.result(
        "run",
        "model.onnx",
        *options("--input", {"input_ids": tokens(3)} | past),
        *options("--calib", given | past),
        *ENGINES,
    )
    assert short["output_sha256"] == whole["output_sha256"]
    assert "input 'position_ids' is not given, so it counts from 5" in short["notes"]


def test_timing_only_takes_the_cycles_of_a_calibrated_run(cli):
    result = run_whole(cli, stored("llama"), {"input_ids": tokens(12)})
    timed, _ = cli.result("run", "model.onnx", "--dim", "sequence_length=12", "--timing-only", *ENGINES)
    assert [timed[key] for key in ("latency_cycles", "energy_uj")] == [
        result[key] for key in ("latency_cycles", "energy_uj")
    ]


@pytest.mark.parametrize("name", ["llama", "fused_bert"])
def test_quantize_writes_a_model_and_a_config_that_give_the_same(name, cli):
    model = stored(name)
    kind = usual_inputs(model)["input_ids"].dtype
    calibration = options("--calib", {"input_ids": tokens(30, 1).astype(kind)})
    cli("quantize", model, *calibration, "-o", "rounded.onnx")
    given = {name: array[:, :9] for name, array in usual_inputs(model).items()}
    runs = [
        cli.result("run", *source, *options("--input", given), *ENGINES)[0]
        for source in ([model, *calibration], [model, "--quant", "rounded.quant.yaml"], ["rounded.onnx"])
    ]
    assert runs[0]["output_sha256"] == runs[1]["output_sha256"] == runs[2]["output_sha256"]
    assert worst_db(runs[2], answers("rounded.onnx", given)) >= LEAST_DB


@pytest.mark.parametrize("name", ["llama", "gpt2"])
def test_weights_in_groups_have_a_scale_each_and_cost_energy(name, cli):
    model, given = stored(name), {"input_ids": tokens(12)}
    rounding = [*options("--calib", given), "--weight-bits", "4"]
    cli("quantize", model, *rounding, "--weight-group", "6", "-o", "rounded.onnx")
    codes = [numpy_helper.to_array(t) for t in onnx.load("rounded.onnx").graph.initializer if "_quantized" in t.name]
    assert codes
    for matrix in codes:
        assert len(matrix) <= 6
        assert (np.abs(matrix).max(axis=0) == 7).all()
    whole, grouped, again = (
        cli.result("run", model, *source, *options("--input", given), "--verify", *ENGINES)[0]
        for source in (rounding, [*rounding, "--weight-group", "6"], ["--quant", "rounded.quant.yaml"])
    )
    assert grouped["output_sha256"] == again["output_sha256"]
    assert worst_db(again, {"logits": answers("rounded.onnx", given)["logits"]}) >= LEAST_DB
    assert grouped["host_operators"] == whole["host_operators"]
    assert grouped["energy_uj"] > whole["energy_uj"]


@pytest.mark.parametrize("seed", range(6))
def test_any_groups_on_any_chip_give_what_infer_does(seed, cli):
    random, given = np.random.default_rng(seed), {"input_ids": tokens(5, seed)}
    words = [stored(random.choice(["llama", "gpt2"])), *options("--input", given), *options("--calib", given)]
    words += ["--weight-bits", random.integers(2, 9), "--weight-group", random.integers(3, 20), *ENGINES]
    words += ["--set", f"tile.crossbar={{rows: {random.integers(16, 99)}, cols: {random.integers(16, 99)}}}"]
    words += ["--set", f"noc.link_bits={8 * random.integers(2, 20)}"]
    with_values, without = (cli.result("run", *words, flag)[0] for flag in ("--verify", "--timing-only"))
    assert with_values["verified"]
    assert with_values["total_cycles"] == without["total_cycles"]


def test_vectors_for_rtl_hold_the_embeddings_as_bfloat16(cli):
    model, given = stored("llama"), {"input_ids": tokens(5)}
    cli("map", model, *options("--input", given), *options("--calib", given), "-o", "out")
    cli("export", "out", "--tile", "0,0,0,0", *options("--input", given))
    lines = Path("out/export/units/0_0_0_0/vectors/port0_inlet0.hex").read_text().splitlines()
    words = np.array([[int(word, 16) << 16 for word in line.split()] for line in lines], np.uint32)
    table = next(t for t in onnx.load(model).graph.initializer if "embed_tokens" in t.name)
    np.testing.assert_allclose(words.view(np.float32), numpy_helper.to_array(table)[given["input_ids"][0]], rtol=2**-8)


def test_static_scales_leave_attention_on_the_host(cli):
    given = options("--input", {"input_ids": tokens(6)}) + options("--calib", {"input_ids": tokens(6)})
    result, _ = cli.result("run", stored("bert"), *given, "--static-scales", *ENGINES)
    assert {"MatMul", "LayerNormalization"} <= {operator["type"] for operator in result["host_operators"]}


def test_fewer_bits_are_less_exact_and_move_fewer_flits(cli):
    given = options("--input", {"input_ids": tokens(12)}) + options("--calib", {"input_ids": tokens(12)})
    full, few, narrow = (
        cli.result("run", stored("gpt2"), *given, "--verify", *ENGINES, "--set", "noc.link_bits=16", *bits)[0]
        for bits in ([], ["--activation-bits", 4], ["--weight-bits", 4])
    )
    assert few["flit_hops"] < full["flit_hops"]
    for result in (few, narrow):
        assert 8 < result["against_float"]["logits"]["snr_db"] < full["against_float"]["logits"]["snr_db"] - 10


def build(nodes, given, constants, outputs, opset=23):
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in given.items()
    ]
    results = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs]
    graph = helper.make_graph(
        nodes, "g", inputs, results, [numpy_helper.from_array(x, name) for name, x in constants.items()]
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), "model.onnx")
    return "model.onnx"


def contrib(kind, inputs, outputs, **attributes):
    return helper.make_node(kind, inputs, outputs, domain="com.microsoft", **attributes)


ANGLES = np.arange(16)[:, None] * 0.3 ** np.arange(8)
GROUPED = {"num_heads": 4, "kv_num_heads": 2}
FUSED_FORMS = {
    "attention": [
        helper.make_node("Attention", ["q", "k", "v", "shown"], ["y"], q_num_heads=4, kv_num_heads=2, is_causal=1)
    ],
    "rotary": [
        helper.make_node("RotaryEmbedding", ["q", "cos", "sin", "places"], ["turned"], num_heads=4, interleaved=1),
        contrib("RotaryEmbedding", ["k", "places", "cos", "sin"], ["turned_keys"]),
        helper.make_node("Attention", ["turned", "turned_keys", "v"], ["y"], q_num_heads=4, kv_num_heads=2, scale=0.2),
    ],
    "group_query": [
        contrib(
            "GroupQueryAttention",
            ["q", "k", "v", "", "", "last", "length", "cos", "sin"],
            ["y", "keys", "values"],
            do_rotary=1,
            **GROUPED,
        )
    ],
    "sliding": [
        contrib(
            "GroupQueryAttention",
            ["q", "k", "v", "", "", "last", "length"],
            ["y", "keys", "values"],
            local_window_size=3,
            **GROUPED,
        )
    ],
    "multi_head": [contrib("MultiHeadAttention", ["q", "x", "x", "", "padding"], ["y"], num_heads=4, unidirectional=1)],
    "packed": [
        contrib("Attention", ["x", "packed", "bias", "padding"], ["y"], num_heads=2, qkv_hidden_sizes=[16, 16, 32])
    ],
}


@pytest.mark.parametrize("form", FUSED_FORMS)
def test_a_fused_form_is_onnxruntimes(form, cli):
    constants = {
        **{
            f"w{name}": normal(64, width, seed=seed) / 8
            for seed, (name, width) in enumerate({"q": 64, "k": 32, "v": 32}.items())
        },
        "packed": normal(64, 64) / 8,
        "bias": normal(64),
        "cos": np.cos(ANGLES).astype(np.float32),
        "sin": np.sin(ANGLES).astype(np.float32),
        "places": np.arange(2, 9)[None],
        "shown": np.tile(np.arange(7) != 3, (7, 1)),
        "padding": (np.arange(7) < 5).astype(np.int32)[None],
        "last": np.array([6], np.int32),
        "length": np.array(7, np.int32),
    }
    nodes = [helper.make_node("MatMul", ["x", f"w{name}"], [name]) for name in "qkv"] + FUSED_FORMS[form]
    given = {"x": normal(1, 7, 64, seed=9)}
    model = build(nodes, given, constants, ["y"])
    assert worst_db(cli.result("infer", model, *options("--input", given))[0], answers(model, given)) >= 80
    run_whole(cli, model, given)


@pytest.mark.parametrize(
    ("kind", "gates", "attributes"),
    [
        ("LSTM", 4, {}),
        ("LSTM", 4, {"direction": "bidirectional"}),
        ("GRU", 3, {}),
        ("GRU", 3, {"linear_before_reset": 1, "direction": "reverse"}),
        ("RNN", 1, {"activations": ["Relu"]}),
    ],
)
def test_a_recurrent_cell_runs_on_tiles(kind, gates, attributes, cli):
    ways = 2 if attributes.get("direction") == "bidirectional" else 1
    states = ["h", "c"][: 2 if kind == "LSTM" else 1]
    given = {"x": normal(30, 2, 6)} | {state: normal(ways, 2, 10, seed=seed) / 2 for seed, state in enumerate(states)}
    constants = {
        "w": normal(ways, gates * 10, 6) / 3,
        "r": normal(ways, gates * 10, 10) / 5,
        "b": normal(ways, gates * 20) / 4,
    }
    outputs = ["y", *(f"last_{state}" for state in states)]
    node = helper.make_node(kind, ["x", "w", "r", "b", "", *states], outputs, hidden_size=10, **attributes)
    # Its matrices are cut over several crossbars.
    result = run_whole(
        cli, build([node], given, constants, outputs, 14), given, ["--set", "tile.crossbar={rows: 8, cols: 16}"]
    )
    assert "direction" in attributes or not result["host_operators"]


def generate(cli, model, prompt, new, *words):
    np.save("prompt.npy", prompt)
    return cli.result("generate", model, "--tokens", "prompt.npy", "--new", new, *words)[0]


DRAM = ["--set", "memories.dram={kind: ddr4, holds: [weights, spills, cache]}"]


@pytest.mark.parametrize(
    ("name", "chip"),
    [
        ("llama", ENGINES),
        ("llama", CROSSBARS + DRAM),
        ("gpt2", ENGINES + DRAM),
        ("bloom", ENGINES),
        ("mistral", CROSSBARS),
        ("dynamic_gpt2", ENGINES),
    ],
)
def test_each_new_token_is_a_likely_one_for_onnxruntime(name, chip, cli):
    calibration = [] if name.startswith("dynamic") else options("--calib", {"input_ids": tokens(40, 1)})
    result = generate(cli, stored(name), tokens(5), 8, *calibration, "--verify", *chip)
    made = result["generation"]["tokens"]
    logits = answers("model.onnx", {"input_ids": np.array([[*tokens(5)[0], *made[:-1]]])})["logits"][0, 4:]
    assert worst_db(result, {"logits": logits}) >= LEAST_DB
    assert made == np.load("out/outputs/logits.npy").argmax(1).tolist()
    assert "tokens that it sees" in Path("out/tokens.svg").read_text()


def test_a_text_ends_at_its_stop_and_a_stored_program_writes_it_again(cli):
    calibration = options("--calib", {"input_ids": tokens(40, 1)})
    whole = generate(cli, stored("llama"), tokens(5), 8, *calibration, *ENGINES)["generation"]
    assert cli.result("sim", "out", folder="again")[0]["generation"] == whole
    stop = whole["tokens"][3]
    short = generate(cli, "model.onnx", tokens(5), 8, "--stop", stop, *calibration, *ENGINES)["generation"]
    assert short["tokens"] == whole["tokens"][: whole["tokens"].index(stop) + 1]


def test_a_prompt_loads_each_stage_once(cli):
    slow = ["--set", "memories.slow={kind: ddr4, gb_per_s: 0.02, holds: [weights]}"]
    short, long = (
        generate(
            cli, stored("llama"), tokens(n), 2, "--timing-only", *CROSSBARS, *slow, "--set", "tile.matrix_macs=64"
        )["generation"]
        for n in (2, 40)
    )
    assert long["prompt_batch"] == 40
    assert long["prefill_cycles"] < 1.1 * short["prefill_cycles"]


def test_analog_error_is_measured_on_the_same_tokens(cli):
    calibration = options("--calib", {"input_ids": tokens(40, 1)})
    result = generate(
        cli, stored("gpt2"), tokens(5), 4, *calibration, "--verify", "--set", "tile.analog.read_noise=0.01"
    )
    assert 0 < result["analog"]["outputs"]["logits"]["snr_db"] < 60
    assert any("computed without their error" in note for note in result["notes"])


def test_sweep_and_regress_take_a_prompt(cli):
    np.save("prompt.npy", tokens(5))
    rows = cli.rows(
        stored("gpt2"), "--tokens", "prompt.npy", "--new", 3, "--timing-only", "--vary", "tile.matrix_macs=1,64"
    )
    slow, fast = (float(row["generation.tokens_per_second"]) for row in rows)
    assert slow < fast
    assert " generate " in rows[0]["command"]
    case = {
        "name": "writes",
        "model": "model.onnx",
        "tokens": "prompt.npy",
        "new": 3,
        "timing_only": True,
        "set": {"tile.matrix_macs": 64},
    }
    Path("suite.yaml").write_text(json.dumps({"cases": [case]}))
    cli("regress", "suite.yaml", "--update")
    Path("suite.yaml").write_text(json.dumps({"cases": [case | {"set": {"tile.matrix_macs": 1}}]}))
    assert "interval_cycles" in cli("regress", "suite.yaml", status=1)


@pytest.mark.parametrize(
    ("name", "prompt", "words", "cause"),
    [
        ("bert", tokens(4), [], "only causal attention joins tokens"),
        ("t5_decoder", tokens(4), [], "encoder_"),
        ("gpt2", np.array([[1, 2], [3, 4]]), [], "a prompt is one row"),
        ("gpt2", np.array([1.5]), [], "whole numbers"),
        ("gpt2", tokens(70), [], "outside an axis of size 64"),
        ("gpt2", tokens(4), ["--stop", 1], "--stop needs values"),
        ("gpt2", tokens(4), ["--set", "mapping.host_operators=[Softmax]"], "is on the host"),
    ],
)
def test_generate_says_why_it_cannot(name, prompt, words, cause, cli):
    np.save("prompt.npy", prompt)
    assert cause in cli(
        "generate", stored(name), "--tokens", "prompt.npy", "--new", 2, "--timing-only", *words, status=2
    )
