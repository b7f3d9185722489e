"""Lets Optuna choose a chip through the Python module. It needs `pip install . optuna`.

python examples/optuna_search.py [MODEL] [--trials N]
"""

import argparse

import optuna
import tilecast

MOST_AREA_MM2 = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", help="without one, the built-in example")
    parser.add_argument("--trials", type=int, default=40)
    asked = parser.parse_args()
    model = tilecast.convert(asked.model)

    def frames_per_second(trial: optuna.Trial) -> float:
        side = trial.suggest_int("side", 3, 6)
        chip = {
            "mesh": f"{side}x{side}",
            "tile.array.adcs": trial.suggest_int("adcs", 2, 256, log=True),
            "noc.link_bits": 2 ** trial.suggest_int("log2_link_bits", 4, 8),
            "mapping": {"tiling": "dense", "replicate": True},
        }
        try:
            result = tilecast.simulate(tilecast.map(model, set=chip), timing_only=True, frames=1)
        except tilecast.InputError as refusal:
            raise optuna.TrialPruned(str(refusal)) from refusal
        trial.set_user_attr("chip", chip)
        # A chip with a problem cannot be built as it is priced, so it must not win.
        is_allowed = not result.problems and result.area_mm2 <= MOST_AREA_MM2
        return (result.frames_per_second or 0) if is_allowed else -result.area_mm2

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(frames_per_second, n_trials=asked.trials)
    if study.best_value <= 0:
        raise SystemExit(f"no trial gave a sound chip within {MOST_AREA_MM2} mm2")
    print(f"{study.best_value:.0f} frames/s with {study.best_trial.user_attrs['chip']}")


if __name__ == "__main__":
    main()
