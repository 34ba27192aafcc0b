"""Every tracker alone and in five-clip streams, beside Strutt's published figures."""

import json

from common import Bench, table

# Beat F alone and in streams on Ballroom, GTZAN and SMC (Strutt 2017).
STRUTT = {
    "dbn": (0.8335, 0.8205),
    "comb-tracker": (0.8326, 0.8216),
    "crf": (0.8324, 0.7580),
    "comb-detector": (0.8151, 0.5891),
    "multi-feature": (0.7328, 0.7195),
    "ibt": (0.6364, 0.5915),
    "ibt-causal": (0.6381, 0.5712),
}


def run(bench: Bench) -> None:
    output = bench.beat("stream-test", bench.data / "audio", "--all", "--rounds", 1, "-f", "json")
    results, losses = [], []
    for tracker in json.loads(output.value)["tests"][0]["trackers"]:
        name, overall = tracker["name"], tracker["overall"]
        (held_out,) = (at for group, at in tracker["by_group"].items() if group.endswith("gtzan"))
        alone, joined = (overall[side]["f_measure"] for side in ("baseline", "scores"))
        results.append(
            [
                f"`{name}`",
                *(held_out["baseline"][metric] for metric in ("f_measure", "cml_t", "aml_t")),
                alone,
                joined,
                f"{overall['mean_z']:+.1f}",
                *(f"{round(tracker[speed], -1):,.0f}" for speed in ("speed_alone", "speed_joined")),
                "{:.3f}, {:.3f}".format(*STRUTT[name]) if name in STRUTT else "",
            ]
        )
        by_position = [
            at["scores"]["f_measure"] - at["baseline"]["f_measure"] for at in tracker["by_position"]
        ]
        by_time = [span["joined"] - span["alone"] for span in tracker["after_join"]]
        losses.append([f"`{name}`", *(f"{change:+.3f}" for change in by_position[:5] + by_time)])
    scores = ["test F", "CMLt", "AMLt", "all F", "in streams", "mean z"]
    table("trackers", ["tracker", *scores, "speed", "in streams", "Strutt's F"], results)
    spans = ["0-2 s", "2-5 s", "5-10 s", "10-20 s", "later"]
    table("trackers-joins", ["tracker", "1st", "2nd", "3rd", "4th", "5th", *spans], losses)
