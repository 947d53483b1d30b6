"""A progress bar with the best value so far, shown only on a terminal."""

import math
import sys

from bayesopt_kit.run.claims import Claims


class Progress:
    """With `shown` false it writes nothing, and with `None` only to a terminal."""

    def __init__(self, claims: Claims, shown: bool | None) -> None:
        self._claims = claims
        self._bar = None
        if shown or (shown is None and sys.stderr is not None and sys.stderr.isatty()):
            from tqdm import tqdm

            total = None if claims.budget == math.inf else claims.budget
            self._bar = tqdm(total=total, initial=claims.finished, unit="trial", miniters=0)
            self.update()

    def update(self) -> None:
        if self._bar is None:
            return
        study = self._claims.study
        with study._lock:
            best = study._ledger.best()
        if best is not None and len(study._goal.signs) == 1:
            self._bar.set_postfix_str(f"best={best.value:.6g}", refresh=False)
        self._bar.update(self._claims.finished - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
