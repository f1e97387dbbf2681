"""Run a simulator for the user: design the runs, keep each one, and choose the next.

`simulation` and `calibration` both drive a `campaign`: `space` and `designs` say where to run,
`running`, `program` and `processes` run there, `store` keeps it all, and `gathering` makes one
table of it. The `search` of a calibration builds a `surrogate` (`patch`, `focus`, `hazard`,
`fence`), takes a `survey` and an `appraisal` of it, and picks a batch by `acquisition`.
`suggestion` is one round of that.

Names are imported on first use, so that a worker loads only what runs a simulator.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
