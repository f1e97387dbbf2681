"""Design the next experiment: what to measure, how well, and what it will buy.

`api` and `offers` check the request; `sources` turns what is known into `beliefs`. The `planner`
asks `singles` for each gain, `search` for the best set and `forecasts` for what that buys.
"""

from jeffreys.planning.api import design
from jeffreys.planning.result import Plan

__all__ = ["Plan", "design"]
