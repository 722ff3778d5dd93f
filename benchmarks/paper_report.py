"""Our figures beside those of Shen et al. 2019, as Markdown tables and a picture."""

from pathlib import Path

SYSTEMS = {
    "enc_dec": "Enc-Dec",
    "bottom_up": "Bottom-up",
    "soft_select": "Soft-select",
    "reinforce_select": "Reinforce-select",
    "vrs": "VRS",
}
USUAL_EPSILON = {"gigaword": 0.25, "wikibio": 0.15}
EPSILONS = {"gigaword": (0, 0.1, 0.25, 0.4), "wikibio": (0, 0.05, 0.15, 0.3)}
SCORES = {"gigaword": ["ROUGE-1", "ROUGE-2", "ROUGE-L"], "wikibio": ["ROUGE-4", "BLEU-4", "NIST"]}
DIVERSITY = ["% unique texts", "% unique masks", "% effect", "entropy", "self-BLEU-1"]

# Tables 5 and 6: the three scores and the share selected, by system, selection and whether
# epsilon is 0.
BEST_SELECT = {
    "gigaword": {
        ("enc_dec", "open", False): (35.92, 17.43, 33.42, 100),
        ("bottom_up", "prior", False): (28.17, 10.32, 26.68, 24.54),
        ("soft_select", "prior", False): (20.35, 4.78, 16.53, 24.82),
        ("reinforce_select", "prior", False): (35.45, 16.38, 32.71, 25.12),
        ("vrs", "prior", True): (36.42, 17.81, 33.86, 78.63),
        ("vrs", "prior", False): (34.26, 15.11, 31.69, 24.36),
        ("vrs", "posterior", True): (37.14, 18.03, 34.26, 78.66),
        ("vrs", "posterior", False): (56.72, 33.24, 51.88, 24.53),
    },
    "wikibio": {
        ("enc_dec", "open", False): (42.07, 44.80, 9.82, 100),
        ("bottom_up", "prior", False): (8.07, 9.52, 0.42, 38.79),
        ("soft_select", "prior", False): (5.10, 5.73, 0.24, 35.12),
        ("reinforce_select", "prior", False): (42.64, 45.08, 10.01, 34.53),
        ("vrs", "prior", True): (43.01, 46.01, 10.24, 84.56),
        ("vrs", "prior", False): (42.13, 44.51, 9.84, 34.04),
        ("vrs", "posterior", True): (43.84, 46.60, 10.27, 85.34),
        ("vrs", "posterior", False): (49.68, 52.26, 11.48, 34.57),
    },
}
# Tables 2 and 3: the three oracle scores, then DIVERSITY.
SAMPLED = {
    "gigaword": {
        "bottom_up": (42.61, 22.32, 38.37, 84.28, 95.87, 87.91, 0.360, 46.58),
        "soft_select": (33.15, 14.63, 30.68, 82.06, 96.23, 85.27, 0.392, 37.20),
        "reinforce_select": (36.62, 18.34, 34.60, 3.01, 6.23, 48.31, 0.018, 48.13),
        "vrs": (54.73, 33.28, 51.62, 89.23, 92.51, 96.45, 0.288, 61.14),
    },
    "wikibio": {
        "bottom_up": (47.28, 49.95, 11.06, 31.57, 77.42, 40.78, 0.177, 38.30),
        "soft_select": (41.73, 43.94, 9.82, 63.09, 89.42, 70.55, 0.355, 13.92),
        "reinforce_select": (44.07, 46.89, 10.31, 4.55, 43.83, 10.38, 0.105, 25.99),
        "vrs": (52.41, 55.03, 11.89, 57.62, 77.83, 74.03, 0.181, 43.81),
    },
}


def write_report(results: dict[str, dict[tuple[str, float], dict]], folder: Path) -> None:
    tables = []
    for task, runs in results.items():
        usual, rows = USUAL_EPSILON[task], {}
        for (system, selection, is_free), papers in BEST_SELECT[task].items():
            epsilon = 0 if is_free else usual
            detail = f", epsilon {epsilon}, {selection}" if system == "vrs" else ""
            rows[SYSTEMS[system] + detail] = runs[system, epsilon][selection], papers
        tables.append(_table(task, [*SCORES[task], "% selected"], rows))
        rows = {SYSTEMS[s]: (runs[s, usual]["diversity"], row) for s, row in SAMPLED[task].items()}
        tables.append(
            _table(task, [*(f"oracle {name}" for name in SCORES[task]), *DIVERSITY], rows)
        )
    (folder / "tables.md").write_text("\n\n".join(tables) + "\n")
    _draw(results, folder / "epsilon.svg")


def _table(task: str, measures: list[str], rows: dict[str, tuple[dict, tuple]]) -> str:
    lines = [[task, *measures], ["---"] * (len(measures) + 1)]
    for name, (ours, papers) in rows.items():
        places = [2 if measure in ("entropy", "NIST") else 1 for measure in measures]
        cells = zip(measures, papers, places, strict=True)
        lines.append([name, *(f"{ours[m]:.{n}f} ({paper:.{n}f})" for m, paper, n in cells)])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _draw(results: dict[str, dict[tuple[str, float], dict]], path: Path) -> None:
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams["svg.fonttype"] = "none"
    curves = {
        "KL at the end, nats a word": lambda run: run["training"]["kl"],
        "NLL bound, nats a piece": lambda run: -run["training"]["dev_bound"],
        "Entropy of the selector": lambda run: run["diversity"]["entropy"],
        "Self-BLEU-1": lambda run: run["diversity"]["self-BLEU-1"],
    }
    figure = Figure(figsize=(12, 3), layout="constrained")
    for axes, (title, value) in zip(figure.subplots(1, 4), curves.items(), strict=True):
        for task, runs in results.items():
            values = [value(runs["vrs", epsilon]) for epsilon in EPSILONS[task]]
            axes.plot(EPSILONS[task], values, marker="o", label=task)
        axes.set(title=title, xlabel="epsilon, nats a word")
    axes.legend()
    figure.savefig(path, metadata={"Date": None})
