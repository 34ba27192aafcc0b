"""The scores on the cards of the two music models."""

from common import SCORES, Bench, beats_of, mean_scores, table


def run(bench: Bench) -> None:
    tuning = sorted((bench.data / "audio" / "dev").glob("*/*.ogg"))
    for card, options in (("default", []), ("live", ["--live"])):
        found = map(beats_of, bench.records("track", tuning, *options).value)
        beats = dict(zip(tuning, found, strict=True))
        sets = {"all tuning sets": tuning}
        for clip in tuning:
            sets.setdefault(clip.parent.name, []).append(clip)
        rows = (
            [name, len(clips), *mean_scores(clips, [beats[clip] for clip in clips])]
            for name, clips in sets.items()
        )
        table(f"card-{card}", ["set", "clips", *SCORES], rows)
