"""The requests for the audit, the accepted rows and the exports."""

import itertools
import threading
from pathlib import Path
from typing import Any

import numpy as np

from graphssl._utils.parameters import check_choice
from graphssl.web.group import Requests
from graphssl.workbench.log_file import log_path

_PRECISIONS = np.arange(100, 200) / 200
# For each suffix, the end of the file's name and the argument of `Workbench.export` that takes it, if any.
_KINDS: dict[str, tuple[str, str | None]] = dict.fromkeys(
    ["csv", "xlsx", "parquet", "jsonl", "json"], ("labelled", "path")
) | {
    "html": ("report", "report"),
    "graphml": ("graph", "graphml"),
    "graphssl": ("model", None),
}


class SigningOff(Requests):
    _export_lock = threading.Lock()

    def draw_audit(self, count: int) -> Any:
        self._work.draw_audit(count)
        return self._followed()

    def end_audit(self) -> Any:
        self._work.end_audit()
        return self._followed()

    def accept(self, precision: float, tolerance: float | None = None) -> Any:
        """How many rows go through at this precision, and at others. An export would mark the same rows."""
        snapshot = self._work.snapshot()
        found, curve = snapshot.accept(precision, tolerance), snapshot.model.precision_curve(tolerance=tolerance)
        rows, guaranteed = (curve[name].to_numpy() for name in ("rows", "guaranteed"))
        return {
            "precision": precision,
            "accepted": int(found.accepted.sum()),
            "unchecked": int(np.sum(~snapshot.data.given)),
            "message": str(found),
            "curve": [(each, int(rows[guaranteed >= each].max(initial=0))) for each in _PRECISIONS.tolist()],
        }

    def export(self, kind: str, precision: float | None = None, tolerance: float | None = None) -> Any:
        """Write a new file beside the table, where the paths of its pictures still lead to them."""
        check_choice("kind", kind, list(_KINDS))
        (ending, argument), exports = _KINDS[kind], self._desk.exports
        with self._export_lock:
            path = _free_path(self._work.snapshot(fit=False).data.table.path, ending, kind)
            if argument is None:
                note = f"for “graphssl predict”. {self._work.save_model(path)}"
            else:
                note = ""
                self._work.export(**{"path": None, argument: path}, accept=precision, tolerance=tolerance)
            exports[len(exports)] = path
            return {"path": str(path), "address": f"export/{len(exports) - 1}", "note": note}

    def _followed(self) -> dict[str, Any]:
        """The page goes on as soon as it has the answer, so the state must show the change by then."""
        self._desk.follow()
        self._desk.labels.step()
        return self._desk.live.state()


def _free_path(table: Path, ending: str, suffix: str) -> Path:
    start = str(log_path(table)).removesuffix(".labels.sqlite").removesuffix(".graphml").removesuffix(".gml")
    paths = (Path(f"{start}-{ending}{f'-{n}' if n > 1 else ''}.{suffix}") for n in itertools.count(1))
    return next(path for path in paths if not (path.exists() or path.is_symlink()))
