"""`harl bench` with several thread counts, and in bf16. No test here depends on a speed."""

import pytest

SHORT = ["--network", "mlp", "--rounds", 1, "--num_env_steps", 4000, "--hidden_sizes", 10]


@pytest.fixture(autouse=True)
def _two_cores(monkeypatch):
    monkeypatch.setenv("HARL_CORES", "2")


def test_bench_gives_the_scaling_and_a_model_of_more_cores(harl):
    report = harl.json("bench", "--json", *SHORT, "--threads", "1,2")
    assert report["threads"] == 2
    one, two = report["mlp"]["scaling"]
    assert (one["threads"], one["speedup"], two["threads"]) == (1, 1, 2)
    assert two["speedup"] == pytest.approx(two["steps_per_s"] / one["steps_per_s"])
    share = report["mlp"]["serial_share"]
    assert 0 < share < 1
    for cores, model in zip((16, 64), report["mlp"]["model"], strict=True):
        assert model["cores"] == cores and model["bound_by_tasks"] > 0
        assert model["bound_by_serial_share"] == pytest.approx(1 / (share + (1 - share) / cores))


def test_bench_marks_its_models_and_names_the_peak_of_bf16(harl):
    page = harl("bench", *SHORT, "--threads", 1, "--precision", "bf16").stdout
    assert "model of 64 cores" in page and "not measurements" in page
    assert "the peak is the CPU's in float32" in page


def test_bench_refuses_thread_counts_that_it_cannot_compare(harl):
    for typed in "0", "2,1", "1,1", "two":
        assert "rising integers of at least 1" in harl.refuses("bench", "--threads", typed)
    assert "cores available is 2" in harl.refuses("bench", "--threads", "1,3")
    for key, value in ("torch_threads", 2), ("device", "cuda"):
        assert f"leave out --{key}" in harl.refuses("bench", "--threads", 1, f"--{key}", value)


@pytest.mark.parametrize("network", ["mat", "attention", "lstm"])
def test_bench_gives_the_share_of_peak_of_the_other_networks(harl, network):
    found = harl.json("bench", "--json", "--network", network, *SHORT[2:])[network]
    gflops = found["steps_per_s"] * found["mflop_per_step"] / 1000
    assert found["share_of_peak"] == pytest.approx(gflops / found["peak_gflops"])
    assert found["mflop_per_step"] > harl.json("bench", "--json", *SHORT)["mlp"]["mflop_per_step"]
