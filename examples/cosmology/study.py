"""study.toml in Python: is dark energy a constant? The data are made up (see make_data.py)."""

from pathlib import Path

from cosmology import bao, magnitude

import jeffreys as jf

HERE = Path(__file__).parent


def study():
    """The comparison, its checks, a prediction and a plan."""
    data = {
        "sn": jf.read_data(HERE / "supernovae.txt", "z", "mb", "dmb", HERE / "systematics.txt"),
        "bao": jf.read_data(HERE / "bao.txt", x="z", y="value", sigma="error"),
    }
    distances = {"sn": magnitude, "bao": bao}
    priors = {
        "omega_m": jf.Uniform(0.05, 0.6),
        "offset": jf.Uniform(23, 25),
        "h_rd": jf.Uniform(80, 120),
    }
    w0, wa = {"w0": jf.Uniform(-3, 1)}, {"wa": jf.Uniform(-3, 2)}
    models = {
        "LCDM": jf.joint(distances, priors),  # w0 and wa keep the functions' defaults
        "wCDM": jf.joint(distances, priors | w0),
        "w0waCDM": jf.joint(distances, priors | w0 | wa, constraints=["w0 + wa < 0"]),
    }
    ranking = jf.compare(models, data, seed=1)
    offered = jf.read_table(HERE / "candidates.csv")
    return {
        "comparison": ranking,
        "sensitivity": ranking.prior_sensitivity("w0"),
        "tension": ranking["LCDM"].tension(),
        "savage_dickey": ranking.savage_dickey("LCDM", "wCDM"),
        "likelihood_ratio": ranking.likelihood_ratio("LCDM", "wCDM"),
        "prediction": ranking.predict([0.5, 1, 2, 3], dataset="sn"),
        "plan": jf.design(
            ranking["wCDM"], offered, offered["error"], dataset="bao", parameters="w0", n=2, seed=1
        ),
    }


if __name__ == "__main__":
    results = study().values()
    print(*results, sep="\n\n")
    jf.write_report("cosmology.html", *results, title="Is dark energy a constant? (made-up data)")
