"""Systems whose transition is known, and short studies of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

SQUARE = math.log(1 + math.sqrt(2)) / 2
ISING_2D = {"nu_c": 1, "gamma_over_nu_c": 1.75}
ISING_3D = {"nu_c": 0.63002, "gamma_over_nu_c": 1.9637}
PLANE, SPACE = (4, 6, 8, 12, 16, 24, 32, 48), (4, 5, 6, 8, 10, 12, 16, 20)
IN_SPACE = ("cubic", "bcc", "fcc", "diamond")
UPDATES = 2e7  # of a site, for each chain
LONGEST, SHORTEST = 2e5, 4e3  # sweeps


@dataclass(frozen=True)
class System:
    model: dict
    kind: str
    betas: list | Callable[[int], list]
    sizes: tuple
    known: dict = field(default_factory=dict)
    sweeps: Callable[[int], float] | None = None  # by size; by default, about equal work at each
    realizations: int = 0  # with disorder, which comes with tempering
    cost: float = 1  # of updating a cell

    def workflow(self, seed):
        dimension = 3 if self.model.get("lattice") in IN_SPACE else 2

        def equal_work(L):
            return min(max(UPDATES / (self.cost * L**dimension), SHORTEST), LONGEST)

        betas = {L: self.betas(L) for L in self.sizes} if callable(self.betas) else self.betas
        model, grid = {"update": "wolff"} | self.model, {"beta": betas, "L": list(self.sizes)}
        run = {"sweeps": {L: round((self.sweeps or equal_work)(L)) for L in self.sizes}}
        if self.realizations:  # they are the same for every seed
            grid["realizations"], run["tempering"] = self.realizations, True
        return {"model": model, "grid": grid | {"seed": [seed]}, "run": run}


def continuous(model, beta_c, sizes, known, reach=0.01, **more):
    """The runs lie around β_c, and not evenly, so that their middle gives nothing away."""
    betas = [round(beta_c * (1 + x * reach), 4) for x in (-1, 0.7)]
    return System(model, "continuous", betas, sizes, known | {"beta_c": beta_c}, **more)


def ising(lattice, **more):
    return {"name": "ising", "lattice": lattice, **more}


def baxter(q):
    """The transition and the latent heat of q > 4 colours on the square lattice."""
    theta = math.acosh(math.sqrt(q) / 2)
    product = math.prod(math.tanh(n * theta) ** 2 for n in range(1, 200))
    return math.log(1 + math.sqrt(q)), 2 * (1 + q**-0.5) * math.tanh(theta / 2) * product


def first_order(q, sizes, sweeps, lattice="square", known=None):
    """Each size runs about where it passes most often between its phases."""
    beta_c, latent_heat = known or baxter(q)
    dimension = 3 if lattice in IN_SPACE else 2

    def betas(L):
        shift = math.log(q) / (L**dimension * (latent_heat + 2 / L))
        return [round(beta_c - x * shift, 4) for x in ((1, 0.2) if q == 5 else (1,))]

    model = {"name": "potts", "q": q, "lattice": lattice, "update": "swendsen-wang"}
    known = {"beta_c": beta_c, "latent_heat": latent_heat}
    return System(model, "first_order", betas, sizes, known, sweeps)


XI = {"correlation_length": True}
SYSTEMS = {
    "square": continuous(
        ising("square", **XI),
        SQUARE,
        PLANE,
        ISING_2D | {"binder_c": 0.61069, "xi_over_L_c": 0.90505},
    ),
    "square, open": continuous(ising("square", boundary="open"), SQUARE, PLANE, ISING_2D, 0.02),
    "kagome": continuous(ising("kagome"), 0.466566, PLANE[:-1], ISING_2D, cost=3),
    "cubic": continuous(
        ising("cubic", **XI),
        0.221654626,
        SPACE,
        ISING_3D | {"binder_c": 0.46547, "xi_over_L_c": 0.6431},
        0.004,
    ),
    "cubic, open": continuous(ising("cubic", boundary="open"), 0.221654626, SPACE, ISING_3D),
    "bcc": continuous(ising("bcc"), 0.157373, SPACE[:-1], ISING_3D, 0.004),
    "fcc": continuous(ising("fcc"), 0.102069, SPACE[:-1], ISING_3D, 0.004),
    "diamond": continuous(ising("diamond"), 0.369740, (3, *SPACE[:-2]), ISING_3D, 0.004, cost=2),
    "Potts 3": continuous(
        {"name": "potts", "q": 3},
        1.005053,
        PLANE,
        {"nu_c": 5 / 6, "gamma_over_nu_c": 26 / 15},
        0.005,
    ),
    "Potts 4": continuous(
        {"name": "potts", "q": 4},
        math.log(3),
        PLANE,
        {"nu_c": 2 / 3, "gamma_over_nu_c": 1.75},
        0.005,
    ),
    "cubic XY": continuous(
        {"name": "xy", "lattice": "cubic", "helicity": True, **XI},
        0.454165,
        SPACE[:-1],
        {"nu_c": 0.6717, "gamma_over_nu_c": 1.9619},
        0.006,
        cost=2,
    ),
    "cubic Heisenberg": continuous(
        {"name": "heisenberg", "lattice": "cubic"},
        0.693003,
        SPACE[:-1],
        {"nu_c": 0.7116, "gamma_over_nu_c": 1.9622},
        0.006,
        cost=2,
    ),
    "Potts 5": first_order(5, PLANE[2:-1], lambda L: 2e5),
    "Potts 8": first_order(8, (8, 10, 12, 16, 20, 24), lambda L: 1e5 + 20 * L**3),
    "Potts 10": first_order(10, (6, 8, 10, 12, 16, 20), lambda L: 1e5 + 60 * L**3),
    "Potts 20": first_order(20, (4, 5, 6, 8, 10), lambda L: 1e5 + 100 * L**4),
    "Potts 20, open": System(
        {"name": "potts", "q": 20, "boundary": "open", "update": "swendsen-wang"},
        "first_order",
        lambda L: [round(baxter(20)[0] + (x + 7 / L) / L, 3) for x in (0.7, 0.9)],
        (12, 14, 16, 20, 24),
        dict(zip(("beta_c", "latent_heat"), baxter(20), strict=True)),
        lambda L: 6e5,
    ),
    # hep-lat/9612008, and Alves, Berg and Villanova (1991)
    "cubic Potts 3": first_order(3, SPACE[2:-1], lambda L: 3e4, "cubic", (0.550565, 0.1606)),
    "cubic glass": System(  # arXiv:1310.2910
        ising("cubic", disorder="bimodal", update="metropolis", **XI),
        "continuous",
        [round(0.6 + 0.04 * k, 2) for k in range(12)],
        (3, 4, 5, 6, 7),
        {"beta_c": 1 / 1.1019, "nu_c": 2.56, "q_xi_over_L_c": 0.6516, "q_binder_c": 0.7551},
        lambda L: 40 * L**3,
        realizations=2048,
    ),
    "chain": System(
        ising("chain"), "none", [0.6, 1, 1.4, 1.8, 2.2], PLANE[2:-1], sweeps=lambda L: 2e4
    ),
    "square XY": System(
        {"name": "xy", "helicity": True, **XI},
        "bkt",
        [1.0, 1.05, 1.1, 1.15, 1.2],
        PLANE[:-1],
        {"beta_c": 1.1199},
        cost=5,
    ),
    "square Heisenberg": System(
        {"name": "heisenberg"},
        "none",
        [1, 1.25, 1.5, 1.75, 2, 2.3, 2.6, 3],
        PLANE[:5],
        sweeps=lambda L: 1e4,
    ),
}
