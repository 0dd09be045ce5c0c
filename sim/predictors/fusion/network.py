"""The pre-trained recurrent network, run with NumPy."""

from collections.abc import Mapping

import numpy as np

from sim.arrays import Floats
from sim.predictors.fusion.curves import LEADS_S
from sim.predictors.fusion.senses import INPUTS

EMBEDDED, MEMORY, HIDDEN = 48, 128, 128
LAYERS = {
    "embed": (EMBEDDED, INPUTS),
    "first": (HIDDEN, MEMORY + INPUTS),
    "second": (HIDDEN, HIDDEN),
    "out": (2 * len(LEADS_S), HIDDEN),
}
SHAPES = {
    **{f"{name}.weight": shape for name, shape in LAYERS.items()},
    **{f"{name}.bias": shape[:1] for name, shape in LAYERS.items()},
    "lstm.weight_ih_l0": (4 * MEMORY, EMBEDDED + INPUTS),
    "lstm.weight_hh_l0": (4 * MEMORY, MEMORY),
    "lstm.bias_ih_l0": (4 * MEMORY,),
    "lstm.bias_hh_l0": (4 * MEMORY,),
}


class Network:
    """An LSTM, and two layers from its memory and the newest inputs to the answers. One column is one axis."""

    def __init__(self, arrays: Mapping[str, Floats], rows: int) -> None:
        stored = {name: array.astype(np.float32) for name, array in arrays.items()}

        def layer(name: str) -> Floats:
            return np.column_stack([stored[f"{name}.weight"], stored[f"{name}.bias"]])

        embedded, memory = len(stored["embed.bias"]), stored["lstm.weight_hh_l0"].shape[1]
        self._embed, self._first, self._second, self._out = map(layer, ("embed", "first", "second", "out"))
        from_inputs = stored["lstm.weight_ih_l0"]
        bias = stored["lstm.bias_ih_l0"] + stored["lstm.bias_hh_l0"]
        gates = np.column_stack(
            [from_inputs[:, :embedded], stored["lstm.weight_hh_l0"], from_inputs[:, embedded:], bias]
        )
        # A sigmoid is (1 + tanh(x / 2)) / 2, so one tanh serves all four gates.
        self._gates = gates * np.repeat(np.float32([0.5, 0.5, 1, 0.5]), memory)[:, None]
        self._all = np.ones((embedded + memory + INPUTS + 1, rows), np.float32)
        self._embedded, self._memory = self._all[:embedded], self._all[embedded : embedded + memory]
        self._remembered, self._given = self._all[embedded:], self._all[embedded + memory :]
        self.inputs = self._given[:-1]
        self._memory[:] = 0
        self._cell = np.zeros_like(self._memory)
        self._hidden = np.ones((len(self._second) + 1, rows), np.float32)

    def step(self) -> None:
        np.maximum(self._embed.dot(self._given), 0, out=self._embedded)
        gates = np.tanh(self._gates.dot(self._all)).reshape(4, -1, self._all.shape[1])
        admit, keep, _, show = 0.5 * gates + 0.5
        self._cell = keep * self._cell + admit * gates[2]
        np.multiply(show, np.tanh(self._cell), self._memory)

    def answer(self) -> Floats:
        """The displacements at `LEADS_S`, and under them the logarithms of their 95 % half-widths."""
        np.maximum(self._first.dot(self._remembered), 0, out=self._hidden[:-1])
        np.maximum(self._second.dot(self._hidden), 0, out=self._hidden[:-1])
        return self._out.dot(self._hidden)
